import { type IncomingMessage, STATUS_CODES } from 'node:http';
import {
  type Api,
  ApiError,
  badRequest,
  type Clock,
  checkMediaType,
  type FailedRequest,
  type Microversions,
  Reply,
  type Route,
  route,
  SchemaError,
} from '../platform/index.ts';
import { CODES } from './errors.ts';
import { datedReply, PREFIX } from './wire.ts';

const JSON_TYPE = 'application/json';
const MICROVERSIONS: Microversions = {
  service: 'placement',
  min: '1.0',
  max: '1.39',
  wording: {
    malformed: (text) => `The header has an invalid version string: ${text}.`,
    outOfRange: (text) => `Unacceptable version header: ${text}.`,
  },
};
const RANGE = { min_version: MICROVERSIONS.min, max_version: MICROVERSIONS.max };

function accepts(header: string | undefined, mediaType: string): boolean {
  if (!header || header === mediaType) return true;
  const matching = [mediaType, mediaType.replace(/\/.*/, '/*'), '*/*'];
  return header.split(',').some((entry) => {
    const [range = '', ...parameters] = entry.toLowerCase().split(';');
    const isRefused = parameters.some((parameter) => /^\s*q=0(\.0*)?\s*$/.test(parameter));
    return matching.includes(range.trim()) && !isRefused;
  });
}

function checkHeaders(request: IncomingMessage, { method, body }: Route): void {
  const { headers } = request;
  if (method === 'GET' && !accepts(headers.accept, JSON_TYPE)) {
    throw new ApiError(406, `Only ${JSON_TYPE} is provided`);
  }
  if (Number(headers['content-length']) > 0 && !headers['content-type']) {
    throw badRequest('content-type header required when content-length > 0');
  }
  if (body) checkMediaType(request, [JSON_TYPE]);
}

/** Clients match parts of upstream's texts, which quote Python's jsonschema. */
function detailOf(error: ApiError): string {
  if (!(error instanceof SchemaError)) return error.message;
  const lead = error.whole === 'query' ? 'Invalid query string parameters' : 'JSON does not validate';
  const place = error.schemaPath.slice(0, -1).map((step) => `['${step}']`);
  return `${lead}: ${error.reason}. Failed validating '${error.schemaPath.at(-1)}' in schema${place.join('')}`;
}

function errorPage(title: string, detail: string): Reply {
  const escaped = detail.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  const body = `<!doctype html>\n<title>${title}</title>\n<h1>${title}</h1>\n<p>${escaped}</p>\n`;
  return new Reply({ headers: { 'content-type': 'text/html; charset=utf-8' }, body });
}

function renderError(error: ApiError, { requestId, headers, version }: FailedRequest): object {
  const { status } = error;
  const title = STATUS_CODES[status] ?? 'Error';
  const detail = detailOf(error);
  if (!accepts(headers.accept, JSON_TYPE) && accepts(headers.accept, 'text/html')) {
    return errorPage(title, detail);
  }
  const ownCode = Object.values(CODES).find((code) => code === error.code);
  const code = version?.atLeast('1.23') ? (ownCode ?? CODES.undefined) : undefined;
  // Clients that ask for too much learn from this what to fall back to.
  const range = status === 406 && !version ? RANGE : {};
  return { errors: [{ status, title, detail, code, request_id: requestId, ...range }] };
}

export function placementApi(clock: Clock, routes: readonly Route[]): Api {
  const versions = [{ id: 'v1.0', ...RANGE, status: 'CURRENT', links: [{ rel: 'self', href: '' }] }];
  const discovery = route({
    method: 'GET',
    path: '/',
    access: 'public',
    handle: async ({ version }) => datedReply(version, clock.now(), { versions }),
  });
  return {
    prefix: PREFIX,
    microversions: MICROVERSIONS,
    checkHeaders: (request, chosen) => chosen !== discovery && checkHeaders(request, chosen),
    renderError,
    routes: [discovery, ...routes],
  };
}

/** Berth's additions. They speak as Placement does, in its latest version unless asked for another. */
export function additionsApi(routes: readonly Route[]): Api {
  const microversions = { ...MICROVERSIONS, assumed: MICROVERSIONS.max };
  return { prefix: `/berth/v1${PREFIX}`, microversions, checkHeaders, renderError, routes };
}
