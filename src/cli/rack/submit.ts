import {
  IMPORT_REFUSAL,
  IMPORT_REPLY,
  type ImportOutcome,
  NODE_IMPORTS_PATH,
  type WantedNode,
} from '../../baremetal/index.ts';
import { MAX_BODY_BYTES, StartupError } from '../../platform/index.ts';
import type { AdminCall } from '../client/berth-client.ts';
import { isRefusal } from '../client/http-client.ts';
import { expectShape } from '../client/reply-shape.ts';
import type { Problem } from '../tables/problems.ts';
import { explainIfNotServed } from './node-list.ts';

const ASKED = `POST ${NODE_IMPORTS_PATH}`;

/** The options that the control plane acts on, by their names in the request. */
export interface RequestOptions {
  readonly inspect: boolean;
  readonly reservable: boolean;
}

export interface Verdict {
  readonly outcomes: readonly ImportOutcome[];
  readonly problems: readonly Problem[];
}

function checkSize(body: object, nodes: number): void {
  const bytes = Buffer.byteLength(JSON.stringify(body));
  if (bytes <= MAX_BODY_BYTES) return;
  const fitting = Math.max(1, Math.floor((0.9 * nodes * MAX_BODY_BYTES) / bytes));
  throw new StartupError(
    `The file is too much for one import: its nodes take ${bytes} bytes, and the limit is ${MAX_BODY_BYTES}. ` +
      `Split it into files of up to ${fitting} nodes. Nothing was imported.`,
  );
}

export async function submit(
  call: AdminCall,
  nodes: readonly WantedNode[],
  options: RequestOptions,
  dryRun: boolean,
): Promise<Verdict> {
  const body = { ...options, dry_run: dryRun, nodes };
  checkSize(body, nodes.length);
  try {
    const reply = await call('POST', NODE_IMPORTS_PATH, body);
    return { outcomes: expectShape(IMPORT_REPLY, reply, ASKED).nodes, problems: [] };
  } catch (error) {
    if (!isRefusal(error, 422)) explainIfNotServed(error);
    return {
      outcomes: [],
      problems: expectShape(IMPORT_REFUSAL, JSON.parse(error.reply.text), ASKED).problems,
    };
  }
}
