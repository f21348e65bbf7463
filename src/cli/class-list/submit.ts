import {
  USER_IMPORT_REFUSAL,
  USER_IMPORT_REPLY,
  USER_IMPORTS_PATH,
  type UserImportProblem,
  type UserImportReply,
  type UserImportRequest,
} from '../../identity/index.ts';
import { StartupError } from '../../platform/index.ts';
import type { AdminCall } from '../client/berth-client.ts';
import { isRefusal } from '../client/http-client.ts';
import { expectShape } from '../client/reply-shape.ts';
import type { Problem } from '../tables/problems.ts';
import { type ImportRoute, sendImport } from '../tables/send-import.ts';

const ASKED = `POST ${USER_IMPORTS_PATH}`;
const ROUTE: ImportRoute = { path: USER_IMPORTS_PATH, items: 'people', explainIfNotServed };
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

function withRemedy({ line, message, code }: UserImportProblem): Problem {
  return { line, message: code ? `${message} ${REMEDIES[code]}` : message };
}

export async function submit(call: AdminCall, request: UserImportRequest): Promise<Verdict> {
  const { isRefused, body } = await sendImport(call, ROUTE, request, request.users.length);
  if (isRefused) return { problems: expectShape(USER_IMPORT_REFUSAL, body, ASKED).problems.map(withRemedy) };
  return { reply: expectShape(USER_IMPORT_REPLY, body, ASKED), problems: [] };
}
