import type { IncomingHttpHeaders } from 'node:http';
import { ApiError, badRequest } from '../errors.ts';

export type VersionText = `${number}.${number}`;

/** The versions in which a route or a field exists, both ends included. */
export interface Span {
  readonly since?: VersionText;
  readonly until?: VersionText;
}

export interface Microversions {
  /** The word in `OpenStack-API-Version: compute 2.60`. */
  readonly service: string;
  readonly min: VersionText;
  readonly max: VersionText;
  /** For a request that names none. The default is `min`. */
  readonly assumed?: VersionText;
  readonly legacyHeader?: string;
  /** How refusals begin, where an API's clients expect words of its own. */
  readonly wording?: VersionWording;
}

interface VersionWording {
  malformed(text: string): string;
  outOfRange(text: string): string;
}

const USUAL_WORDING: VersionWording = {
  malformed: (text) => `API Version String ${text} is of invalid format.`,
  outOfRange: (text) => `Version ${text} is not supported by the API.`,
};

function rankOf(text: string): number {
  const dot = text.indexOf('.');
  return Number(text.slice(0, dot)) * 1e6 + Number(text.slice(dot + 1));
}

export class Microversion {
  readonly text: string;
  readonly #rank: number;

  constructor(text: string) {
    this.text = text;
    this.#rank = rankOf(text);
  }

  atLeast(version: VersionText): boolean {
    return this.#rank >= rankOf(version);
  }

  within({ since, until }: Span): boolean {
    return (
      (since === undefined || this.atLeast(since)) && (until === undefined || this.#rank <= rankOf(until))
    );
  }
}

/** Stands in for the version of an API that has none. */
export const UNVERSIONED = new Microversion('0.0');

function requestedVersion(range: Microversions, headers: IncomingHttpHeaders): string | undefined {
  const entries = String(headers['openstack-api-version'] ?? '').split(',');
  for (const entry of entries.reverse()) {
    const [service, ...version] = entry.trim().split(/\s+/);
    if (service?.toLowerCase() === range.service) return version.join(' ');
  }
  return range.legacyHeader && headers[range.legacyHeader.toLowerCase()]?.toString();
}

export function negotiate(range: Microversions, headers: IncomingHttpHeaders): Microversion {
  const text = requestedVersion(range, headers) ?? range.assumed ?? range.min;
  const wording = range.wording ?? USUAL_WORDING;
  if (text === 'latest') return new Microversion(range.max);
  if (!/^(0|[1-9]\d{0,4})\.(0|[1-9]\d{0,4})$/.test(text)) {
    throw badRequest(`${wording.malformed(text)} Must be of format MajorNum.MinorNum.`);
  }
  const version = new Microversion(text);
  if (!version.within({ since: range.min, until: range.max })) {
    const limits = `Minimum is ${range.min} and maximum is ${range.max}.`;
    throw new ApiError(406, `${wording.outOfRange(text)} ${limits}`);
  }
  return version;
}

export function versionHeaders(range: Microversions, version: Microversion): Record<string, string> {
  const headers = {
    'openstack-api-version': `${range.service} ${version.text}`,
    vary: 'openstack-api-version',
  };
  if (!range.legacyHeader) return headers;
  return { ...headers, [range.legacyHeader]: version.text, vary: `${headers.vary}, ${range.legacyHeader}` };
}
