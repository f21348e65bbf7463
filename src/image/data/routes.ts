import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { policy } from '../../identity/index.ts';
import {
  badRequest,
  type Route,
  route,
  UNVERSIONED,
  unsupported,
  validate,
  wholeNumberText,
} from '../../platform/index.ts';
import type { Uploads } from './uploads.ts';

const BYTES = 'application/octet-stream';

function declaredBytes(headers: IncomingHttpHeaders): number | undefined {
  const name = 'x-openstack-image-size' in headers ? 'x-openstack-image-size' : 'content-length';
  if (headers[name] === undefined) return undefined;
  validate(wholeNumberText, UNVERSIONED, headers[name], name);
  return Number(headers[name]);
}

async function* bodyChunks(request: IncomingMessage): AsyncIterable<Buffer> {
  try {
    yield* request.iterator({ destroyOnReturn: false });
  } catch {
    throw badRequest('The request body was cut off.');
  } finally {
    // Most clients read the reply only after they have sent everything, so a refusal drains the rest.
    request.resume();
  }
}

export function dataRoutes(uploads: Uploads): Route[] {
  return [
    route({
      method: 'PUT',
      path: '/v2/images/:id/file',
      access: policy.image.write,
      upload: BYTES,
      handle: ({ caller, params, headers, stream }) => {
        if ('x-image-meta-store' in headers) throw unsupported('image stores');
        const upload = { chunks: bodyChunks(stream), declaredBytes: declaredBytes(headers) };
        return uploads.upload(caller, params.id, upload);
      },
    }),
  ];
}
