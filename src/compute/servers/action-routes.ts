import { policy } from '../../identity/index.ts';
import { nullable, optional, type Route, route, strict, Type } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { changePower, deleteServer, readConsole } from './actions.ts';

const ACTION_PATH = '/v2.1/servers/:id/action';
const REBOOT_TYPE = Type.Enum(['HARD', 'Hard', 'hard', 'SOFT', 'Soft', 'soft']);
const LINE_COUNT = Type.Union([Type.Integer({ minimum: -1 }), Type.String({ pattern: '^(-1|[0-9]+)$' })]);

export function actionRoutes(compute: Compute): Route[] {
  const accepted = { method: 'POST', path: ACTION_PATH, access: policy.server.write, status: 202 } as const;
  return [
    route({
      method: 'DELETE',
      path: '/v2.1/servers/:id',
      access: policy.server.write,
      handle: (request) => deleteServer(compute, request, request.params.id),
    }),
    route({
      ...accepted,
      action: 'os-start',
      handle: (request) => changePower(compute, request, request.params.id, 'start'),
    }),
    route({
      ...accepted,
      action: 'os-stop',
      handle: (request) => changePower(compute, request, request.params.id, 'stop'),
    }),
    route({
      ...accepted,
      action: 'reboot',
      body: strict({ reboot: strict({ type: REBOOT_TYPE }) }),
      handle(request) {
        const isHard = request.body.reboot.type.toUpperCase() === 'HARD';
        return changePower(compute, request, request.params.id, isHard ? 'hardReboot' : 'softReboot');
      },
    }),
    route({
      method: 'POST',
      path: ACTION_PATH,
      action: 'os-getConsoleOutput',
      access: policy.server.readConsole,
      body: strict({ 'os-getConsoleOutput': strict({ length: optional(nullable(LINE_COUNT)) }) }),
      async handle({ caller, params, body }) {
        const length = Number(body['os-getConsoleOutput'].length ?? -1);
        return { output: await readConsole(compute, caller, params.id, length < 0 ? undefined : length) };
      },
    }),
  ];
}
