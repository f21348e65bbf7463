import { nullable, optional, Reply, type Route, route, strict, Type } from '../../platform/index.ts';
import { MASK } from '../nodes/secrets.ts';
import { peerOf } from './addresses.ts';
import { macsAmong } from './inventory.ts';
import { nodeForAgent } from './node-view.ts';
import type { Registration } from './registration.ts';

const AGENT_CONFIG = {
  /** In seconds. The agent beats about twice as often. */
  heartbeat_timeout: 60,
  agent_token_required: true,
  /** To the agent, `gpt` is a raw image with a partition table. */
  permitted_image_formats: ['raw', 'gpt', 'qcow2'],
};

/** The routes of Ironic's API that the agent calls. */
export function agentRoutes(registration: Registration): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v1/lookup',
      since: '1.22',
      access: 'public',
      query: strict({
        addresses: optional(Type.String({ maxLength: 8192 })),
        node_uuid: optional(Type.String({ format: 'uuid' })),
      }),
      async handle({ query, stream }) {
        const macs = macsAmong(query.addresses?.split(',') ?? []);
        const { node, token } = await registration.lookUp(
          macs,
          query.node_uuid?.toLowerCase(),
          peerOf(stream),
        );
        return { node: nodeForAgent(node), config: { ...AGENT_CONFIG, agent_token: token ?? MASK } };
      },
    }),
    route({
      method: 'POST',
      path: '/v1/heartbeat/:id',
      since: '1.22',
      access: 'public',
      body: strict({
        callback_url: Type.String({ maxLength: 255 }),
        agent_version: optional(nullable(Type.String({ maxLength: 255 }))),
        agent_token: optional(nullable(Type.String({ maxLength: 255 }))),
      }),
      async handle({ params, body, stream }) {
        await registration.heartbeat(params.id, body.callback_url, body.agent_token, peerOf(stream));
        return new Reply({ status: 202 });
      },
    }),
  ];
}
