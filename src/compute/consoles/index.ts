import type { Route, SocketRoute } from '../../platform/index.ts';
import type { Compute } from '../context.ts';

export function openConsoles(_compute: Compute): { routes: Route[]; sockets: SocketRoute[] } {
  return { routes: [], sockets: [] };
}
