import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { policy } from '../../identity/index.ts';
import {
  badRequest,
  Reply,
  type Route,
  route,
  UNVERSIONED,
  unsupported,
  validate,
  wholeNumberText,
} from '../../platform/index.ts';
import type { ImageData } from '../images/image.ts';
import type { Downloads } from './downloads.ts';
import { type ByteRange, parseRange } from './range.ts';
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

function dataHeaders({ sizeBytes, md5 }: ImageData): Record<string, string> {
  // Glance sends the MD5 in hexadecimal, where HTTP says base64, and its clients compare it so.
  return {
    'content-type': BYTES,
    'content-length': String(sizeBytes),
    'content-md5': md5,
    'accept-ranges': 'bytes',
  };
}

function rangeHeaders({ sizeBytes }: ImageData, { start, end }: ByteRange): Record<string, string> {
  return {
    'content-type': BYTES,
    'content-length': String(end - start + 1),
    'content-range': `bytes ${start}-${end}/${sizeBytes}`,
  };
}

export function dataRoutes(uploads: Uploads, downloads: Downloads): Route[] {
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
    route({
      method: 'GET',
      path: '/v2/images/:id/file',
      access: policy.image.read,
      handle: async ({ caller, params, headers }) => {
        const download = await downloads.find(caller, params.id);
        if (!download) return undefined;
        const { data } = download;
        const range = parseRange(headers.range, data.sizeBytes);
        const body = await download.open(range);
        if (range) return new Reply({ status: 206, headers: rangeHeaders(data, range), body });
        return new Reply({ headers: dataHeaders(data), body });
      },
    }),
    route({
      method: 'HEAD',
      path: '/v2/images/:id/file',
      access: policy.image.read,
      handle: async ({ caller, params }) => {
        const download = await downloads.find(caller, params.id);
        return download && new Reply({ status: 200, headers: dataHeaders(download.data) });
      },
    }),
  ];
}
