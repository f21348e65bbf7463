import { redact } from '../platform/index.ts';
import type { GuestReport, PortReport, Power } from '../protocol/index.ts';

const LONGEST_REASON = 4096;
/** Past this many ports, a host's faults are kept short, or together they could take gigabytes. */
const MANY_PORTS = 10_000;
const LONGEST_OF_MANY_FAULTS = 256;
const MOST_GUESTS = 10_000;
const MOST_PORTS = 100_000;

/** What a host has said is kept whether or not it is true, so there has to be an end to it. */
export function excessIn(guests: Map<string, Power>, ports: Map<string, PortReport>): string | undefined {
  if (guests.size > MOST_GUESTS) return `It reported more than ${MOST_GUESTS} guests.`;
  return ports.size > MOST_PORTS ? `It reported more than ${MOST_PORTS} ports.` : undefined;
}

/** An agent's reasons end up in the database, and PostgreSQL takes no NUL. */
export function storable(reason: string, longest = LONGEST_REASON): string {
  // A copy, because a slice would keep the whole message in memory.
  const start = Buffer.from(reason.slice(0, longest)).toString();
  return redact(start.replaceAll('\0', ''));
}

export function noteGuest(guests: Map<string, Power>, { guestId, power }: GuestReport): void {
  if (power === 'absent') guests.delete(guestId);
  else guests.set(guestId, power);
}

export function notePorts(ports: Map<string, PortReport>, reports: readonly PortReport[]): void {
  for (const { portId, wired, fault } of reports) {
    const longest = ports.size < MANY_PORTS ? LONGEST_REASON : LONGEST_OF_MANY_FAULTS;
    if (fault !== undefined) ports.set(portId, { portId, wired: false, fault: storable(fault, longest) });
    else if (wired) ports.set(portId, { portId, wired });
    else ports.delete(portId);
  }
}
