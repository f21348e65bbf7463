import { buffer } from 'node:stream/consumers';
import { policy } from '../../identity/index.ts';
import {
  ApiError,
  MAX_BODY_BYTES,
  messageOf,
  optional,
  parseBoolean,
  type RequestContext,
  type Route,
  type Router,
  route,
  StartupError,
  strict,
  Type,
} from '../../platform/index.ts';
import type { ApiCall } from '../../portable/index.ts';
import { bodyOf } from '../client/http-client.ts';

const flag = optional(Type.String());
const QUERY = strict({
  name: Type.String({ minLength: 1, maxLength: 255 }),
  dry_run: flag,
  inspect: flag,
  reservable: flag,
});

async function readUpload({ stream, headers }: RequestContext): Promise<Buffer> {
  if (!(Number(headers['content-length']) <= MAX_BODY_BYTES)) {
    throw new ApiError(413, `A rack file needs a Content-Length of at most ${MAX_BODY_BYTES} bytes.`);
  }
  return buffer(stream);
}

/** Each call is authorised and logged as the request's own caller's. */
function callsOnBehalfOf(request: RequestContext, router: Router): ApiCall {
  return async <Reply>(method: string, url: string, body?: object, headers?: Record<string, string>) => {
    const inner = { method, url, body, headers };
    return bodyOf(inner, await router.ask(request.stream, inner)) as Reply;
  };
}

/** `berth node import --no-wait`, for a client that has the file but not the command. */
export function rackFileRoute(currentRouter: () => Router): Route {
  return route({
    method: 'POST',
    path: '/berth/v1/rack-files',
    access: policy.node.administer,
    upload: 'application/octet-stream',
    query: QUERY,
    logged: false,
    async handle(request) {
      const { name, ...flags } = request.query;
      const isSet = (key: keyof typeof flags): boolean => parseBoolean(key, flags[key] ?? false);
      const options = {
        dryRun: isSet('dry_run'),
        wait: false,
        request: { inspect: isSet('inspect'), reservable: isSet('reservable') },
      };
      const bytes = await readUpload(request);
      const { importRack } = await import('../rack/import.ts');
      const { readRackFile } = await import('../rack/rack-file.ts');

      const report: string[] = [];
      const problems: string[] = [];
      try {
        await importRack(readRackFile(name, bytes), options, {
          logIn: async () => callsOnBehalfOf(request, currentRouter()),
          say: (...lines) => report.push(...lines),
          complain: (...lines) => problems.push(...lines),
          uninterrupted: (work) => work(),
        });
      } catch (error) {
        if (!(error instanceof StartupError)) throw error;
        throw new ApiError(422, [...report, ...problems, messageOf(error)].join('\n'));
      }
      return { rack_file: { report } };
    },
  });
}
