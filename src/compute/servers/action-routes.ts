import { policy } from '../../identity/index.ts';
import { nullable, optional, type Route, route, strict, Type } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import {
  changePassword,
  changePower,
  deleteServer,
  lockAgainstChanges,
  type PowerChange,
  readConsole,
  resetState,
  unlock,
} from './actions.ts';
import { acceptRequest } from './requests.ts';

export const SERVER_ACTION = {
  method: 'POST',
  path: '/v2.1/servers/:id/action',
  access: policy.server.write,
  status: 202,
} as const;

export const PASSWORD = Type.String({ maxLength: 255 });

const REBOOT_TYPE = Type.Enum(['HARD', 'Hard', 'hard', 'SOFT', 'Soft', 'soft']);
const LINE_COUNT = Type.Union([Type.Integer({ minimum: -1 }), Type.String({ pattern: '^(-1|[0-9]+)$' })]);
const LOCK = nullable(strict({ locked_reason: optional(Type.String({ minLength: 1, maxLength: 255 })) }));

/** By their names on the wire. Nova does not look at their values. */
const BARE_ACTIONS: Readonly<Record<string, PowerChange>> = {
  'os-start': 'start',
  'os-stop': 'stop',
  pause: 'pause',
  unpause: 'unpause',
  suspend: 'suspend',
  resume: 'resume',
  unrescue: 'unrescue',
};

function powerRoutes(compute: Compute): Route[] {
  const bare = Object.entries(BARE_ACTIONS).map(([action, change]) =>
    route({
      ...SERVER_ACTION,
      action,
      handle: (request) => changePower(compute, request, request.params.id, change),
    }),
  );
  return [
    ...bare,
    route({
      ...SERVER_ACTION,
      action: 'reboot',
      body: strict({ reboot: strict({ type: REBOOT_TYPE }) }),
      handle(request) {
        const isHard = request.body.reboot.type.toUpperCase() === 'HARD';
        return changePower(compute, request, request.params.id, isHard ? 'hardReboot' : 'softReboot');
      },
    }),
    route({
      ...SERVER_ACTION,
      action: 'trigger_crash_dump',
      since: '2.17',
      body: strict({ trigger_crash_dump: Type.Null() }),
      handle: (request) => changePower(compute, request, request.params.id, 'crashDump'),
    }),
  ];
}

function lockRoutes(compute: Compute): Route[] {
  return [
    route({
      ...SERVER_ACTION,
      action: 'lock',
      until: '2.72',
      handle: (request) => lockAgainstChanges(compute, request, request.params.id, null),
    }),
    route({
      ...SERVER_ACTION,
      action: 'lock',
      since: '2.73',
      body: strict({ lock: LOCK }),
      handle(request) {
        return lockAgainstChanges(
          compute,
          request,
          request.params.id,
          request.body.lock?.locked_reason ?? null,
        );
      },
    }),
    route({
      ...SERVER_ACTION,
      action: 'unlock',
      handle: (request) => unlock(compute, request, request.params.id),
    }),
  ];
}

export function actionRoutes(compute: Compute): Route[] {
  return [
    ...powerRoutes(compute),
    ...lockRoutes(compute),
    route({
      method: 'DELETE',
      path: '/v2.1/servers/:id',
      access: policy.server.write,
      handle: (request) => deleteServer(compute, request, request.params.id),
    }),
    route({
      ...SERVER_ACTION,
      action: 'forceDelete',
      handle: (request) => deleteServer(compute, request, request.params.id),
    }),
    route({
      ...SERVER_ACTION,
      action: 'restore',
      // No delete is deferred, so the state that this needs never comes.
      handle: (request) =>
        acceptRequest(compute, request, request.params.id, 'restore', async () => undefined),
    }),
    route({
      ...SERVER_ACTION,
      action: 'changePassword',
      body: strict({ changePassword: strict({ adminPass: PASSWORD }) }),
      handle: (request) =>
        changePassword(compute, request, request.params.id, request.body.changePassword.adminPass),
    }),
    route({
      ...SERVER_ACTION,
      action: 'os-resetState',
      access: policy.server.resetState,
      body: strict({ 'os-resetState': strict({ state: Type.Enum(['active', 'error']) }) }),
      handle: (request) =>
        resetState(compute, request, request.params.id, request.body['os-resetState'].state),
    }),
    route({
      ...SERVER_ACTION,
      action: 'os-getConsoleOutput',
      logged: false,
      access: policy.server.readConsole,
      status: 200,
      body: strict({ 'os-getConsoleOutput': strict({ length: optional(nullable(LINE_COUNT)) }) }),
      async handle({ caller, params, body }) {
        const length = Number(body['os-getConsoleOutput'].length ?? -1);
        return { output: await readConsole(compute, caller, params.id, length < 0 ? undefined : length) };
      },
    }),
  ];
}
