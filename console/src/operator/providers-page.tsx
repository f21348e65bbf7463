import { type ReactNode, useState } from 'react';
import { nodeName, type ProviderTree, useCapacity, useNodes } from '../api/operator.ts';
import { type Option, Options, Search, Tick } from '../ui/fields.tsx';
import { Page } from '../ui/layout.tsx';
import { useParameter, useSettled, useSwitch } from '../ui/location.ts';
import { inUsualOrder, labelOfClass, Meter } from '../ui/meter.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { Status } from '../ui/status.tsx';
import { Pager, ROWS_PER_PAGE } from '../ui/table.tsx';

const NO_PROVIDERS = { title: 'No providers', hint: 'Each host and node is one, with its devices below it.' };
const NO_MATCH = {
  title: 'No provider matches',
  hint: 'A host is found by a part of its name, and a node by all of it.',
};
const NONE_OVER = {
  title: 'Nothing is over capacity',
  hint: 'That happens when capacity is cut below what is in use.',
};

function Tree({ tree, names }: { tree: ProviderTree; names: ReadonlyMap<string, string> }): ReactNode {
  return (
    <li>
      <div className="provider">
        <div>
          <b>{names.get(tree.uuid) ?? tree.name}</b> {tree.reservable && <Status value="reservable" />}{' '}
          {tree.over_capacity && <Status value="over capacity" />}
          {tree.traits.length > 0 && <small>{tree.traits.join(', ')}</small>}
        </div>
        {inUsualOrder(tree.resources).map(([name, use]) => (
          <div key={name}>
            <small>{name}</small>
            <Meter of={name} {...use} />
          </div>
        ))}
      </div>
      {tree.children.length > 0 && (
        <ul>
          {tree.children.map((child) => (
            <Tree key={child.uuid} tree={child} names={names} />
          ))}
        </ul>
      )}
    </li>
  );
}

interface Wanted {
  readonly name: string;
  readonly resourceClass: string;
  readonly onlyOver: boolean;
}

function Forest({ name, resourceClass, onlyOver }: Wanted): ReactNode {
  const [first, setFirst] = useState(0);
  // A node's provider has the node's id for a name.
  const { data: nodes = [] } = useNodes();
  const names = new Map(nodes.map((node) => [node.uuid, nodeName(node)]));
  const capacity = useCapacity({
    name: nodes.find((node) => node.name === name)?.uuid ?? name,
    resource_class: resourceClass,
    over_capacity: onlyOver || undefined,
    offset: first,
    limit: ROWS_PER_PAGE,
  });
  const withoutSearch = onlyOver ? NONE_OVER : NO_PROVIDERS;
  return (
    <Loaded query={capacity}>
      {({ trees, count }) => {
        if (count === 0) return <Empty {...(name ? NO_MATCH : withoutSearch)} />;
        return (
          <>
            <ul className="trees card">
              {trees.map((tree) => (
                <Tree key={tree.uuid} tree={tree} names={names} />
              ))}
            </ul>
            <Pager first={first} count={count} onChange={setFirst} />
          </>
        );
      }}
    </Loaded>
  );
}

export function ProvidersPage(): ReactNode {
  const [typed, setTyped] = useParameter('name');
  const [onlyOver, setOnlyOver] = useSwitch('over');
  const [resourceClass, setResourceClass] = useParameter('class');
  const totals = inUsualOrder(useCapacity({ limit: 0 }).data?.totals ?? {});
  const classes = totals.map(([each]): Option => [each, labelOfClass(each)]);
  const name = useSettled(typed.trim());
  return (
    <Page title="Providers" summary="The ledger's view of each machine, and of the devices in it.">
      <div className="toolbar">
        <Search label="Search providers" value={typed} onChange={setTyped} />
        <select
          aria-label="Resource"
          value={resourceClass}
          onChange={({ target }) => setResourceClass(target.value)}
        >
          <Options options={[['', 'With any resource'], ...classes]} />
        </select>
        <Tick label="Only those over capacity" checked={onlyOver} onTick={setOnlyOver} />
      </div>
      <Forest
        key={`${onlyOver} ${resourceClass} ${name}`}
        name={name}
        resourceClass={resourceClass}
        onlyOver={onlyOver}
      />
    </Page>
  );
}
