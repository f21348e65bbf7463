import {
  IMPORT_REFUSAL,
  IMPORT_REPLY,
  type ImportOutcome,
  NODE_IMPORTS_PATH,
  type WantedNode,
} from '../../baremetal/index.ts';
import type { AdminCall } from '../client/berth-client.ts';
import { expectShape } from '../client/reply-shape.ts';
import type { Problem } from '../tables/problems.ts';
import { type ImportRoute, sendImport } from '../tables/send-import.ts';
import { explainIfNotServed } from './node-list.ts';

const ASKED = `POST ${NODE_IMPORTS_PATH}`;
const ROUTE: ImportRoute = { path: NODE_IMPORTS_PATH, items: 'nodes', explainIfNotServed };

/** The options that the control plane acts on, by their names in the request. */
export interface RequestOptions {
  readonly inspect: boolean;
  readonly reservable: boolean;
}

export interface Verdict {
  readonly outcomes: readonly ImportOutcome[];
  readonly problems: readonly Problem[];
}

export async function submit(
  call: AdminCall,
  nodes: readonly WantedNode[],
  options: RequestOptions,
  dryRun: boolean,
): Promise<Verdict> {
  const request = { ...options, dry_run: dryRun, nodes };
  const { isRefused, body } = await sendImport(call, ROUTE, request, nodes.length);
  if (isRefused) return { outcomes: [], problems: expectShape(IMPORT_REFUSAL, body, ASKED).problems };
  return { outcomes: expectShape(IMPORT_REPLY, body, ASKED).nodes, problems: [] };
}
