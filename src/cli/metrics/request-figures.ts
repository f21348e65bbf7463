import { Counter, Histogram, Registry } from 'prom-client';

const METHODS = new Set(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE']);
const BUCKET_SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10];

/** Anyone can get these from any route by any method, and each histogram is 14 series. */
const UNTIMED_STATUSES = new Set([401, 405]);

export interface AnsweredRequest {
  readonly method: string;
  /** The route's pattern, never the path that was sent. Missing if no route matched. */
  readonly route: string | undefined;
  readonly status: number;
  readonly seconds: number;
}

/** The API is the first part of the path. */
function apiOf(route: string): string {
  return route.split('/', 2)[1] || 'none';
}

export class RequestFigures {
  readonly registry = new Registry();
  readonly #counts = new Counter({
    name: 'berth_http_requests_total',
    help: 'Requests that this process has answered.',
    labelNames: ['api', 'route', 'method', 'status'],
    registers: [this.registry],
  });
  readonly #durations = new Histogram({
    name: 'berth_http_request_duration_seconds',
    help: 'The time from a request to the end of its answer.',
    labelNames: ['api', 'route', 'method'],
    buckets: BUCKET_SECONDS,
    registers: [this.registry],
  });

  count(request: AnsweredRequest): void {
    const { status, seconds } = request;
    const route = request.route || 'none';
    const api = apiOf(route);
    const method = METHODS.has(request.method) ? request.method : 'other';
    this.#counts.inc({ api, route, method, status });
    if (!UNTIMED_STATUSES.has(status)) this.#durations.observe({ api, route, method }, seconds);
  }
}
