import { WebSocketServer } from 'ws';
import { policy } from '../identity/index.ts';
import {
  isoSeconds,
  optional,
  peerOf,
  type Route,
  route,
  type SocketRoute,
  strict,
  Type,
} from '../platform/index.ts';
import {
  AGENT_PATHS,
  HOST_NAME,
  HOST_REPORT,
  PIPE_SOCKET_OPTIONS,
  socketChannel,
  socketStream,
  splice,
} from '../protocol/index.ts';
import type { Agents } from './agents.ts';
import type { Credentials } from './credentials.ts';
import type { Pipes } from './pipes.ts';

const LARGEST_MESSAGE_BYTES = 8 * 1024 * 1024;
const SECRET = Type.String({ minLength: 32, maxLength: 256 });

export function fleetRoutes(credentials: Credentials): Route[] {
  return [
    route({
      method: 'POST',
      path: '/berth/v1/join-tokens',
      access: policy.joinToken.create,
      body: strict({ join_token: strict({ host: HOST_NAME }) }),
      status: 201,
      async handle({ body }) {
        const { host } = body.join_token;
        const { token, expiresAt } = await credentials.createJoinToken(host);
        return { join_token: { host, token, expires_at: isoSeconds(expiresAt) } };
      },
    }),
    route({
      method: 'DELETE',
      path: '/berth/v1/hosts/:name/credential',
      access: policy.service.write,
      handle: ({ params }) => credentials.revoke(params.name),
    }),
    route({
      method: 'POST',
      path: AGENT_PATHS.join,
      access: 'public',
      logged: true,
      body: Type.Object({ secret: SECRET, earlierSecret: optional(SECRET), host: HOST_REPORT }),
      async handle({ headers, body, stream }) {
        const { secret, earlierSecret, host: report } = body;
        const request = { secret, earlierSecret, report, address: peerOf(stream).address };
        return { name: (await credentials.join(headers, request)).name };
      },
    }),
  ];
}

export function agentSocket(credentials: Credentials, agents: Agents): SocketRoute {
  const sockets = new WebSocketServer({
    noServer: true,
    maxPayload: LARGEST_MESSAGE_BYTES,
    clientTracking: false,
  });
  return {
    path: AGENT_PATHS.socket,
    async upgrade(request, socket, head) {
      const host = await credentials.admit(request.headers, socket);
      sockets.handleUpgrade(request, socket, head, (webSocket) => {
        agents.accept(host.id, socketChannel(webSocket), peerOf(request).address);
      });
    },
  };
}

export function pipeSocket(credentials: Credentials, pipes: Pipes): SocketRoute {
  const sockets = new WebSocketServer({ noServer: true, clientTracking: false, ...PIPE_SOCKET_OPTIONS });
  return {
    path: AGENT_PATHS.pipe,
    async upgrade(request, socket, head) {
      const host = await credentials.admit(request.headers, socket);
      const query = new URLSearchParams(request.url?.split('?')[1]);
      const end = await pipes.join(host.id, query.get('id') ?? '', query.get('channel') ?? '');
      const abandon = (): void => void end.destroy();
      if (socket.destroyed) return abandon();
      socket.once('close', abandon);
      sockets.handleUpgrade(request, socket, head, (webSocket) => {
        socket.off('close', abandon);
        splice(socketStream(webSocket), end);
      });
    },
  };
}
