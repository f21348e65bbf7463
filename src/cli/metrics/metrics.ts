import type { IncomingHttpHeaders } from 'node:http';
import { Gauge, Registry } from 'prom-client';
import { policy } from '../../identity/index.ts';
import {
  ApiError,
  type Authenticator,
  authorize,
  type Platform,
  Reply,
  type Route,
  route,
  sleep,
} from '../../platform/index.ts';
import { type CloudSources, readCloudFigures } from './cloud-figures.ts';
import { processFigures } from './process-figures.ts';
import { type AnsweredRequest, RequestFigures } from './request-figures.ts';
import { hasScrapeToken, makeScrapeToken } from './scrape-token.ts';

/** Half of the time that Prometheus gives a scrape. */
const CLOUD_PATIENCE_MS = 5000;
const NO_CREDENTIAL =
  "Send the data directory's metrics-token as a bearer token, or an admin's X-Auth-Token.";

type Surroundings = Pick<Platform, 'dataDir' | 'clock' | 'log'>;

interface Attachment {
  readonly sources: CloudSources;
  /** Scrapes that overlap share one reading, so a database that hangs is not sent more. */
  reading?: Promise<Registry | undefined> | undefined;
}

/** Lives as long as the process, and needs no database, so that it still answers during an outage. */
export class Metrics {
  readonly #surroundings: Surroundings;
  readonly #requests = new RequestFigures();
  readonly #standing = new Registry();
  readonly #leading = new Gauge({
    name: 'berth_leading',
    help: '1 on the replica that leads, and 0 on the others.',
    registers: [this.#standing],
  });
  readonly #hasCloudFigures = new Gauge({
    name: 'berth_cloud_figures_up',
    help: "1 if this scrape has the cloud's figures, which only the leading replica reads.",
    registers: [this.#standing],
  });
  #attachment: Attachment | undefined;

  /** The data directory must exist. */
  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
    try {
      makeScrapeToken(surroundings.dataDir);
    } catch (error) {
      surroundings.log.warn({ err: error }, 'Cannot write the token for metrics');
    }
  }

  count(request: AnsweredRequest): void {
    this.#requests.count(request);
  }

  /** Says that this process leads, and adds the cloud's figures, until the returned function is called. */
  attach(sources: CloudSources): () => void {
    const attachment = { sources };
    this.#attachment = attachment;
    return () => {
      if (this.#attachment === attachment) this.#attachment = undefined;
    };
  }

  /** Each replica must answer it by itself. `authenticate` is asked only about an `X-Auth-Token`. */
  route(authenticate: Authenticator): Route {
    return route({
      method: 'GET',
      path: '/metrics',
      access: 'public',
      handle: async ({ headers }) => {
        await this.#admit(headers, authenticate);
        const body = await this.#scrape();
        return new Reply({ headers: { 'content-type': Registry.PROMETHEUS_CONTENT_TYPE }, body });
      },
    });
  }

  async #admit(headers: IncomingHttpHeaders, authenticate: Authenticator): Promise<void> {
    if (await hasScrapeToken(this.#surroundings.dataDir, headers.authorization)) return;
    const caller = headers['x-auth-token'] === undefined ? undefined : await authenticate(headers);
    if (!caller) throw new ApiError(401, NO_CREDENTIAL);
    authorize(caller, policy.metrics.read);
  }

  async #scrape(): Promise<string> {
    const cloud = this.#attachment && (await this.#cloudFigures(this.#attachment));
    this.#leading.set(this.#attachment ? 1 : 0);
    this.#hasCloudFigures.set(cloud ? 1 : 0);
    const registries = [this.#standing, ...(cloud ? [cloud] : []), this.#requests.registry, processFigures()];
    const texts = await Promise.all(registries.map((registry) => registry.metrics()));
    return texts.join('\n');
  }

  /** Gives nothing if the database is away or slow. */
  async #cloudFigures(attachment: Attachment): Promise<Registry | undefined> {
    const { clock, log } = this.#surroundings;
    attachment.reading ??= readCloudFigures(attachment.sources)
      .catch((error) => void log.warn({ err: error }, "Cannot read the cloud's figures"))
      .finally(() => {
        attachment.reading = undefined;
      });
    const timer = new AbortController();
    const patience = sleep(clock, CLOUD_PATIENCE_MS, timer.signal).then(() => undefined);
    return Promise.race([attachment.reading, patience]).finally(() => timer.abort());
  }
}
