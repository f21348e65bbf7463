import { ApiError, type Microversion, type Span } from '../../platform/index.ts';

export const MICROVERSIONS = {
  service: 'baremetal',
  min: '1.1',
  max: '1.67',
  legacyHeader: 'X-OpenStack-Ironic-API-Version',
} as const;

export type Version = NonNullable<Span['since']>;

/** The first microversion of each name that was not there from the start. */
export type Since = Readonly<Record<string, Version>>;

export function requireVersion(version: Microversion, since: Version, what: string): void {
  if (version.atLeast(since)) return;
  throw new ApiError(
    406,
    `${what} needs API version ${since} or later, and the request is for ${version.text}.`,
  );
}

export function existsIn(version: Microversion, since: Since, name: string): boolean {
  const first = Object.hasOwn(since, name) ? since[name] : undefined;
  return first === undefined || version.atLeast(first);
}

/** Ironic answers 406 for a field, filter or verb of a later version, where other APIs answer 400. */
export function refuseAhead(version: Microversion, since: Since, names: readonly string[]): void {
  for (const [name, first] of Object.entries(since)) {
    if (names.includes(name)) requireVersion(version, first, `'${name}'`);
  }
}
