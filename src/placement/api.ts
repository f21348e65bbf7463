import { STATUS_CODES } from 'node:http';
import { type Api, type Route, route } from '../platform/index.ts';
import { PREFIX } from './wire.ts';

const MICROVERSIONS = { service: 'placement', min: '1.0', max: '1.0' } as const;
const RANGE = { min_version: MICROVERSIONS.min, max_version: MICROVERSIONS.max };

const discovery = route({
  method: 'GET',
  path: '/',
  access: 'public',
  async handle() {
    return { versions: [{ id: 'v1.0', ...RANGE, status: 'CURRENT', links: [{ rel: 'self', href: '' }] }] };
  },
});

export function placementApi(routes: readonly Route[]): Api {
  return {
    prefix: PREFIX,
    microversions: MICROVERSIONS,
    renderError({ status, message }, requestId) {
      // Clients that ask for too much learn from this what to fall back to.
      const range = status === 406 ? RANGE : {};
      return {
        errors: [{ status, title: STATUS_CODES[status], detail: message, request_id: requestId, ...range }],
      };
    },
    routes: [discovery, ...routes],
  };
}
