import { type Route, type SocketRoute, serialSocket } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { Consoles } from './consoles.ts';
import { consoleRoutes, SERIAL_PATH } from './routes.ts';

export function openConsoles(compute: Compute): { routes: Route[]; sockets: SocketRoute[] } {
  const consoles = new Consoles(compute);
  const socket = serialSocket(SERIAL_PATH, (token) => consoles.connect(token), compute.clock);
  return { routes: consoleRoutes(compute, consoles), sockets: [socket] };
}
