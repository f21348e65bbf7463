import { PendingChange, Reply, type Route, renderPlainError, route } from '../../platform/index.ts';
import type { Directory } from '../directory.ts';
import { linkView } from '../password-links/wire.ts';
import { policy } from '../policy.ts';
import type { Plan, TakenStep } from './apply.ts';
import { importUsers, RefusedImport } from './imports.ts';
import { USER_IMPORT_REQUEST, USER_IMPORTS_PATH, type UserImportReply, type UserOutcome } from './wire.ts';

function outcomeView(origin: string, step: TakenStep): UserOutcome {
  const { wanted, existing, link } = step;
  return {
    name: existing?.name ?? wanted.name.trim(),
    id: step.userId ?? existing?.id ?? null,
    is_new: !existing,
    granted: step.grants.map(({ project, role }) => ({ project, role: role.name })),
    gets_link: step.getsLink,
    password_link: link ? linkView(origin, link) : null,
    enabled: existing?.enabled !== 0,
    has_password: Boolean(existing?.password_hash),
  };
}

function planView(origin: string, { domain, newProjects, steps }: Plan): UserImportReply {
  const users = steps.map((step) => outcomeView(origin, step));
  return { domain_name: domain.name, new_projects: [...newProjects], users };
}

export function userImportRoute(directory: Directory): Route {
  return route({
    method: 'POST',
    path: USER_IMPORTS_PATH,
    access: policy.user.write,
    body: USER_IMPORT_REQUEST,
    async handle(request) {
      try {
        return planView(request.origin, await importUsers(directory, request.caller, request.body));
      } catch (error) {
        if (!(error instanceof RefusedImport)) throw error;
        // A refusal that is returned, and not thrown, would go in the log of changes.
        PendingChange.take()?.drop();
        const body = { ...renderPlainError(error, request), problems: error.problems };
        return new Reply({ status: error.status, body });
      }
    },
  });
}
