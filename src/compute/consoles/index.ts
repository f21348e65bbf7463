import type { Route, SocketRoute } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { Consoles } from './consoles.ts';
import { consoleRoutes } from './routes.ts';
import { serialSocket } from './socket.ts';

export function openConsoles(compute: Compute): { routes: Route[]; sockets: SocketRoute[] } {
  const consoles = new Consoles(compute);
  return { routes: consoleRoutes(compute, consoles), sockets: [serialSocket(consoles, compute.clock)] };
}
