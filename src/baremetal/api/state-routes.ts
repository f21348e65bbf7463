import { policy } from '../../identity/index.ts';
import {
  nullable,
  optional,
  Reply,
  type RequestContext,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { lockNode, requireNode } from '../nodes/access.ts';
import { setMaintenance } from '../nodes/edit.ts';
import { letFakeFinish } from '../nodes/fake-pause.ts';
import { beginPowerChange, POWER_TARGETS } from '../power/power.ts';
import { beginProvisioning } from '../provision/verbs.ts';
import { NODE, STATE_FIELDS } from './node-view.ts';
import { checkProvisionBody, provisionBody, VERB_RULES } from './provision-body.ts';
import type { Request } from './resource.ts';
import { existsIn, requireVersion } from './versions.ts';
import { defined, longText, urlOf } from './wire.ts';

const LONGEST_POWER_TIMEOUT_SECONDS = 24 * 3600;

const powerBody = strict({
  target: Type.Enum(POWER_TARGETS),
  timeout: optional(nullable(Type.Integer({ minimum: 1, maximum: LONGEST_POWER_TIMEOUT_SECONDS }))),
});

function accepted(request: RequestContext, idOrName: string): Reply {
  const location = urlOf(request, `nodes/${encodeURIComponent(idOrName)}/states`);
  return new Reply({ status: 202, headers: { location } });
}

export function stateRoutes(bm: Baremetal): Route[] {
  const { db } = bm;

  function markMaintenance(
    { caller }: Request,
    id: string,
    maintenance: boolean,
    reason: string | null,
  ): Promise<void> {
    return db.write(async (tx) => {
      const node = await lockNode(bm, tx, caller, policy.node.manage, id);
      await setMaintenance(bm, tx, node, maintenance, reason);
    });
  }

  return [
    route({
      method: 'GET',
      path: '/v1/nodes/:id/states',
      access: policy.node.read,
      async handle(request) {
        const { caller, params, version } = request;
        const node = await db.read((reader) => requireNode(reader, caller, policy.node.read, params.id));
        const fields = Object.entries(STATE_FIELDS).filter(([name]) => existsIn(version, NODE.since, name));
        return Object.fromEntries(fields.map(([name, get]) => [name, get(node, request)]));
      },
    }),
    route({
      method: 'PUT',
      path: '/v1/nodes/:id/states/power',
      access: policy.node.use,
      body: powerBody,
      async handle(request) {
        const { body, caller, params, version } = request;
        const { target, timeout } = body;
        if (timeout || target.startsWith('soft'))
          requireVersion(version, '1.27', 'Soft power, or a timeout,');
        await letFakeFinish(bm, params.id);
        await db.write(async (tx) => {
          const node = await lockNode(bm, tx, caller, policy.node.use, params.id);
          await beginPowerChange(bm, tx, node, {
            target,
            asker: request,
            ...(timeout && { timeoutMs: timeout * 1000 }),
          });
        });
        return accepted(request, params.id);
      },
    }),
    route({
      method: 'PUT',
      path: '/v1/nodes/:id/states/provision',
      access: policy.node.use,
      body: provisionBody,
      async handle(request) {
        const { body, caller, params, version } = request;
        checkProvisionBody(body, version);
        const details = defined({
          configDrive: body.configdrive || undefined,
          cleanSteps: body.target === 'clean' ? (body.clean_steps ?? undefined) : undefined,
        });
        await letFakeFinish(bm, params.id);
        await db.write(async (tx) => {
          const node = await lockNode(bm, tx, caller, VERB_RULES[body.target], params.id);
          if (body.target === 'abort' && node.provision_state === 'inspect wait') {
            requireVersion(version, '1.41', 'Aborting an inspection');
          }
          await beginProvisioning(bm, tx, node, { verb: body.target, caller, ...details });
        });
        return accepted(request, params.id);
      },
    }),
    route({
      method: 'PUT',
      path: '/v1/nodes/:id/maintenance',
      access: policy.node.manage,
      body: strict({ reason: optional(nullable(longText)) }),
      bodyIsOptional: true,
      status: 202,
      handle: (request) => markMaintenance(request, request.params.id, true, request.body.reason ?? null),
    }),
    route({
      method: 'DELETE',
      path: '/v1/nodes/:id/maintenance',
      access: policy.node.manage,
      status: 202,
      handle: (request) => markMaintenance(request, request.params.id, false, null),
    }),
  ];
}
