import type { Static } from 'typebox/type';
import { nullable, optional, StartupError, Type } from '../../platform/index.ts';
import { httpUrl } from '../settings.ts';
import type { Cloud } from './cloud.ts';
import {
  bodyOf,
  HttpClient,
  type HttpReply,
  type HttpRequest,
  type Patience,
  requestFailed,
} from './http-client.ts';
import { expectShape } from './reply-shape.ts';

const ONE_TRY: Patience = { timeoutMs: 30_000, retryDelaysMs: [] };

const endpointSchema = Type.Object({
  interface: Type.String(),
  region_id: optional(nullable(Type.String())),
  url: Type.String(),
});
const serviceSchema = Type.Object({ type: Type.String(), endpoints: Type.Array(endpointSchema) });
const tokenSchema = Type.Object({
  token: Type.Object({
    catalog: optional(Type.Array(serviceSchema)),
    project: optional(Type.Object({ id: Type.String() })),
  }),
});

interface Grant {
  readonly token: string;
  readonly projectId?: string | undefined;
  readonly catalog: readonly Static<typeof serviceSchema>[];
}

/** A login at one cloud, made on first use and again when its token has expired. */
export class Session {
  readonly #cloud: Cloud;
  readonly #http: HttpClient;
  #grant: Promise<Grant> | undefined;

  constructor(cloud: Cloud, patience = ONE_TRY) {
    this.#cloud = cloud;
    this.#http = new HttpClient(cloud.tls, patience);
  }

  async send(request: HttpRequest): Promise<HttpReply> {
    const grant = this.#currentGrant();
    const reply = await this.#sendWith(await grant, request);
    if (reply.status !== 401 || this.#cloud.login.kind === 'fixed') return reply;
    // Of the requests that the old token failed, only the first logs in again.
    if (this.#grant === grant) this.#grant = undefined;
    return this.#sendWith(await this.#currentGrant(), request);
  }

  /** The JSON of the answer. A refusal throws. */
  async call(request: HttpRequest): Promise<unknown> {
    return bodyOf(request, await this.send(request));
  }

  /** Nothing for a fixed token, or for one without a project. */
  async projectId(): Promise<string | undefined> {
    return (await this.#currentGrant()).projectId;
  }

  placementUrl(): Promise<string> {
    return this.endpointUrl('placement');
  }

  async endpointUrl(type: string): Promise<string> {
    const { url: override, region, interface: wanted } = this.#cloud.endpointChoice(type);
    if (override !== undefined) return override;
    const { catalog } = await this.#currentGrant();
    if (catalog.length === 0) {
      throw new StartupError('The token came without a catalog. Name a project to log in to.');
    }
    const urls = catalog
      .flatMap((service) => (service.type === type ? service.endpoints : []))
      .filter((endpoint) => endpoint.interface === wanted && (!region || endpoint.region_id === region))
      .map((endpoint) => endpoint.url);
    const [url, ...others] = new Set(urls);
    const what = `${wanted} ${type} endpoint${region ? ` in the region ${region}` : ''}`;
    if (url === undefined) throw new StartupError(`The catalog has no ${what}.`);
    if (others.length > 0) {
      const remedy = `Choose with region_name or ${type}_endpoint_override in clouds.yaml`;
      throw new StartupError(`The catalog has more than one ${what}: ${urls.join(', ')}. ${remedy}.`);
    }
    try {
      return httpUrl(url);
    } catch {
      throw new StartupError(`The catalog's ${what} is not an http:// or https:// URL: ${url}`);
    }
  }

  #sendWith({ token }: Grant, request: HttpRequest): Promise<HttpReply> {
    return this.#http.send({ ...request, headers: { ...request.headers, 'x-auth-token': token } });
  }

  #currentGrant(): Promise<Grant> {
    this.#grant ??= this.#logIn().catch((error: unknown) => {
      // Keystone may be back by the next request.
      this.#grant = undefined;
      throw error;
    });
    return this.#grant;
  }

  async #logIn(): Promise<Grant> {
    const { login } = this.#cloud;
    if (login.kind === 'fixed') return { token: login.token, catalog: [] };
    const request = {
      method: 'POST',
      url: `${login.keystoneUrl}/v3/auth/tokens`,
      body: { auth: login.auth },
    };
    const reply = await this.#http.send(request);
    const body = bodyOf(request, reply);
    const token = reply.headers['x-subject-token']?.toString();
    if (!token) throw requestFailed(request, 'the answer has no token');
    const { catalog = [], project } = expectShape(tokenSchema, body, `POST ${request.url}`).token;
    return { token, catalog, projectId: project?.id };
  }
}
