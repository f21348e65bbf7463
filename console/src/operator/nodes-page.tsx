import type { ReactNode } from 'react';
import { type BareNode, needsAttention, nodeName, serverOn, useNodes } from '../api/operator.ts';
import { opening } from '../ui/actions.tsx';
import { Tick } from '../ui/fields.tsx';
import { byName } from '../ui/format.ts';
import { Detail, Page } from '../ui/layout.tsx';
import { useSwitch } from '../ui/location.ts';
import { Loaded } from '../ui/states.tsx';
import { Status } from '../ui/status.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { nodeActions } from './node-actions.tsx';
import { RackImportDialog } from './rack-import-dialog.tsx';

const COLUMNS: Column<BareNode>[] = [
  ['Name', nodeName],
  [
    'Provision state',
    (node) => (
      <Detail text={node.last_error ?? node.maintenance_reason} isBad={node.last_error !== null}>
        <Status value={node.provision_state} /> {node.maintenance && <Status value="maintenance" />}
      </Detail>
    ),
  ],
  [
    'Power',
    ({ power_state: state, target_power_state: target }) => (
      <>
        <Status value={state ?? 'unknown'} /> {target && <span className="muted">to {target}…</span>}
      </>
    ),
  ],
  ['Class', (node) => node.resource_class],
  ['Driver', ({ driver }) => driver],
  [
    'Used by',
    (node) =>
      serverOn(node) ? (
        <a href={`#/servers/${serverOn(node)}`}>A server</a>
      ) : (
        node.allocation_uuid && 'An allocation'
      ),
  ],
];

const ALL_WELL = { title: 'No node needs attention', hint: 'None has failed, and none is in maintenance.' };
const NO_NODES = { title: 'No nodes', hint: 'Import a rack from a spreadsheet of names and BMC addresses.' };

function census(nodes: readonly BareNode[]): string {
  const counts = new Map<string, number>();
  for (const { provision_state: state } of nodes) counts.set(state, (counts.get(state) ?? 0) + 1);
  return [...counts].map(([state, count]) => `${count} ${state}`).join(', ');
}

export function NodesPage(): ReactNode {
  const query = useNodes();
  const [onlyTroubled, setOnlyTroubled] = useSwitch('troubled');
  return (
    <Page
      title="Nodes"
      summary={census(query.data ?? [])}
      actions={[opening('Import a rack', <RackImportDialog />, true)]}
    >
      <Loaded query={query}>
        {(nodes) => (
          <Table
            label="Nodes"
            rows={nodes
              .filter((node) => !onlyTroubled || needsAttention(node))
              .sort((a, b) => byName(nodeName(a), nodeName(b)))}
            filters={
              <Tick label="Only those that need attention" checked={onlyTroubled} onTick={setOnlyTroubled} />
            }
            columns={COLUMNS}
            keyOf={({ uuid }) => uuid}
            nameOf={nodeName}
            searchText={(node) =>
              `${nodeName(node)} ${node.provision_state} ${node.power_state} ${node.resource_class}`
            }
            actionsOf={nodeActions}
            empty={onlyTroubled ? ALL_WELL : NO_NODES}
          />
        )}
      </Loaded>
    </Page>
  );
}
