import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { Static, TObject, TSchema } from 'typebox/type';
import type { Caller, Rule } from '../access.ts';
import type { ApiError } from '../errors.ts';
import type { Microversion, Microversions, Span } from './microversion.ts';

/** One HTTP API under one prefix. */
export interface Api {
  readonly prefix: string;
  readonly microversions?: Microversions;
  /** A header that repeats `x-openstack-request-id`. */
  readonly legacyRequestIdHeader?: string;
  /** Sent with every answer, errors included. */
  readonly headers?: Readonly<Record<string, string>>;
  /** This API's own demands on headers, made once the caller is authorised. It throws to refuse. */
  readonly checkHeaders?: (request: IncomingMessage, route: Route) => void;
  /** The JSON body of an error in this API's format, or a `Reply`. */
  readonly renderError: (error: ApiError, request: FailedRequest) => object;
  readonly routes: readonly Route[];
}

export interface FailedRequest {
  readonly requestId: string;
  readonly headers: IncomingHttpHeaders;
  /** Missing if the request failed before one was agreed. */
  readonly version: Microversion | undefined;
}

/** `public` routes get no caller. They are for discovery, or check a credential of their own. */
export type Access = Rule | 'public';

type ParamNames<Path> = Path extends `${string}:${infer Rest}`
  ? Rest extends `${infer Name}/${infer Tail}`
    ? Name | ParamNames<Tail>
    : Rest
  : never;

/** What a route knows of any request, whatever its schemas. */
export interface RequestContext {
  readonly requestId: string;
  readonly version: Microversion;
  readonly headers: IncomingHttpHeaders;
  /** Scheme and host as the client addressed them, for links. */
  readonly origin: string;
  /** The origin and the API's prefix. */
  readonly baseUrl: string;
  /** Path and query, as sent. */
  readonly url: string;
  /** The unread body, for routes that declare `upload`. */
  readonly stream: IncomingMessage;
}

export interface ApiRequest<Path, Body, Query, Who> extends RequestContext {
  readonly caller: Who;
  readonly params: Record<ParamNames<Path>, string>;
  readonly query: Query;
  readonly body: Body;
}

interface RouteShape<Path, Body, Query, RouteAccess> extends Span {
  readonly method: 'GET' | 'HEAD' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Below the API's prefix. A GET also answers HEAD, unless that has a route of its own. */
  readonly path: Path;
  /** Tells apart routes on one path by the body's only key, as in `POST /servers/:id/action`. */
  readonly action?: string;
  /** Callers who could not pass it even on their own objects are refused before the handler. */
  readonly access: RouteAccess;
  readonly body?: Body;
  /** A request with no body then counts as one with `{}`. */
  readonly bodyIsOptional?: boolean;
  /** The media types of `body`. The default is `application/json`. */
  readonly bodyTypes?: readonly string[];
  /** The media type of a body that the handler reads as a stream. */
  readonly upload?: string;
  /** Values are strings, or lists of them where the schema says so. With none, any query is refused. */
  readonly query?: Query;
  /** Whether it goes in the log of changes. By default, all do that are neither reads nor public. */
  readonly logged?: boolean;
  /** The default is 200 with a body and 204 without. */
  readonly status?: number;
}

export interface Route extends RouteShape<string, TSchema, TObject, Access> {
  readonly handle: (request: ApiRequest<string, unknown, unknown, Caller | undefined>) => Promise<unknown>;
}

/** Infers a handler's request from the route's path and schemas. It returns a JSON body or a `Reply`. */
export function route<
  Path extends string,
  RouteAccess extends Access,
  Body extends TSchema = TSchema,
  Query extends TObject = TObject,
>(
  definition: RouteShape<Path, Body, Query, RouteAccess> & {
    readonly handle: (
      request: ApiRequest<Path, Static<Body>, Static<Query>, RouteAccess extends Rule ? Caller : undefined>,
    ) => Promise<unknown>;
  },
): Route {
  return definition as unknown as Route;
}

interface ReplyParts {
  readonly status?: number;
  readonly headers?: Readonly<Record<string, string>>;
  /** JSON, unless `headers` has a `content-type` for its bytes, text or stream. */
  readonly body?: unknown;
  /** Runs once the system has taken the last byte, and perhaps never. */
  readonly afterSending?: () => void;
}

/** For a reply that needs headers, or a status that depends on the request. */
export class Reply {
  readonly parts: ReplyParts;

  constructor(parts: ReplyParts) {
    this.parts = parts;
  }
}
