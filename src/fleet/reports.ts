import type { GuestReport, PortReport, Power } from '../protocol/index.ts';

const LONGEST_REASON = 4096;

/** An agent's reasons end up in the database, and PostgreSQL takes no NUL. */
export function storable(reason: string): string {
  return reason.slice(0, LONGEST_REASON).replaceAll('\0', '');
}

export function noteGuest(guests: Map<string, Power>, { guestId, power }: GuestReport): void {
  if (power === 'absent') guests.delete(guestId);
  else guests.set(guestId, power);
}

export function notePorts(ports: Map<string, PortReport>, reports: readonly PortReport[]): void {
  for (const { portId, wired, fault } of reports) {
    if (fault !== undefined) ports.set(portId, { portId, wired: false, fault: storable(fault) });
    else if (wired) ports.set(portId, { portId, wired });
    else ports.delete(portId);
  }
}
