import { policy } from '../../identity/index.ts';
import { MAX_PAGE_SIZE, optional, Reply, type Route, route, strict, Type } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { type EventOutcome, takeEvents } from './external-events.ts';

const NETWORK_NAMES = [
  'network-changed',
  'network-vif-plugged',
  'network-vif-unplugged',
  'network-vif-deleted',
];
const NAMES_2_51 = [...NETWORK_NAMES, 'volume-extended'];
const NAMES_2_76 = [...NAMES_2_51, 'power-update'];

const EVENT_NAME = Type.Unsafe<string>({
  anyOf: [
    { until: '2.50', enum: NETWORK_NAMES },
    { since: '2.51', until: '2.75', enum: NAMES_2_51 },
    { since: '2.76', until: '2.81', enum: NAMES_2_76 },
    { since: '2.82', enum: [...NAMES_2_76, 'accelerator-request-bound'] },
  ],
});

const EVENT = strict({
  name: EVENT_NAME,
  server_uuid: Type.String({ format: 'uuid' }),
  status: optional(Type.Enum(['failed', 'completed', 'in-progress'])),
  tag: optional(Type.String({ maxLength: 255 })),
});

const ANSWERS: Readonly<Record<EventOutcome, { code: number; status: string }>> = {
  accepted: { code: 200, status: 'completed' },
  invalid: { code: 400, status: 'failed' },
  'no-server': { code: 404, status: 'failed' },
  'no-host': { code: 422, status: 'failed' },
};

export function externalEventRoute(compute: Compute): Route {
  return route({
    method: 'POST',
    path: '/v2.1/os-server-external-events',
    access: policy.server.reportEvent,
    body: strict({ events: Type.Array(EVENT, { minItems: 1, maxItems: MAX_PAGE_SIZE }) }),
    async handle(request) {
      const sent = request.body.events;
      const parsed = sent.map(({ name, server_uuid: serverId, tag }) => ({ name, serverId, tag }));
      const outcomes = await takeEvents(compute, request, parsed);
      const events = outcomes.map((outcome, index) => ({ ...sent[index], ...ANSWERS[outcome] }));
      return new Reply({
        status: outcomes.every((outcome) => outcome === 'accepted') ? 200 : 207,
        body: { events },
      });
    },
  });
}
