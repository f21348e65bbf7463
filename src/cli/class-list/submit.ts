import {
  USER_IMPORT_REFUSAL,
  USER_IMPORT_REPLY,
  USER_IMPORTS_PATH,
  type UserImportProblem,
  type UserImportReply,
  type UserImportRequest,
} from '../../identity/index.ts';
import { MAX_BODY_BYTES, StartupError } from '../../platform/index.ts';
import type { AdminCall } from '../client/berth-client.ts';
import { isRefusal } from '../client/http-client.ts';
import { expectShape } from '../client/reply-shape.ts';
import type { Problem } from '../tables/problems.ts';

const ASKED = `POST ${USER_IMPORTS_PATH}`;
const REMEDIES = {
  user_exists: 'Give another login, or if it is the same person, use --existing-users.',
  project_exists: 'Use --project-prefix for new projects, or --existing-projects to join them.',
};

/** It has a reply only if it has no problems. */
export interface Verdict {
  readonly reply?: UserImportReply;
  readonly problems: readonly Problem[];
}

/** Says so in place of a bare 404. */
export function explainIfNotServed(error: unknown): never {
  if (!isRefusal(error, 404) || !error.reason.includes('does not serve')) throw error;
  throw new StartupError(
    "This cloud has no such route: its users are another Keystone's, or its release is older.",
  );
}

function checkSize(request: UserImportRequest): void {
  const bytes = Buffer.byteLength(JSON.stringify(request));
  if (bytes <= MAX_BODY_BYTES) return;
  const fitting = Math.max(1, Math.floor((0.9 * request.users.length * MAX_BODY_BYTES) / bytes));
  throw new StartupError(
    `The list is too much for one import. Split it into files of up to ${fitting} people. Nothing was imported.`,
  );
}

function withRemedy({ line, message, code }: UserImportProblem): Problem {
  return { line, message: code ? `${message} ${REMEDIES[code]}` : message };
}

export async function submit(call: AdminCall, request: UserImportRequest): Promise<Verdict> {
  checkSize(request);
  try {
    const reply = await call('POST', USER_IMPORTS_PATH, request);
    return { reply: expectShape(USER_IMPORT_REPLY, reply, ASKED), problems: [] };
  } catch (error) {
    if (!isRefusal(error, 422)) explainIfNotServed(error);
    const { problems } = expectShape(USER_IMPORT_REFUSAL, JSON.parse(error.reply.text), ASKED);
    return { problems: problems.map(withRemedy) };
  }
}
