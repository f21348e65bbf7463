/** `2030-01-02T03:04:05Z` */
export function isoSeconds(instant: number): string {
  return `${new Date(instant).toISOString().slice(0, 19)}Z`;
}

/** `2030-01-02T03:04:05.678000`, with no zone, as Python prints a naive UTC time. */
export function isoMicroseconds(instant: number): string {
  return `${new Date(instant).toISOString().slice(0, 23)}000`;
}

const ISO_8601 = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/;

/** Reads an ISO 8601 date or time. One without a zone is UTC, whatever the machine's zone is. */
export function parseInstant(text: string): number | undefined {
  const match = ISO_8601.exec(text);
  if (!match) return undefined;
  const [, date = '', time = '00:00', zone = 'Z'] = match;
  const instant = Date.parse(`${date}T${time}${zone}`);
  if (Number.isNaN(instant) || new Date(instant).getUTCFullYear() > 9999) return undefined;
  // Date.parse rolls 30 February over into March.
  const dayExists = new Date(`${date}T00:00Z`).toISOString().startsWith(date);
  return dayExists ? instant : undefined;
}

/** As `parseInstant`, but only with a time and a zone, so that nobody's local time is taken for UTC. */
export function parseZonedInstant(text: string): number | undefined {
  return ISO_8601.exec(text)?.[3] === undefined ? undefined : parseInstant(text);
}
