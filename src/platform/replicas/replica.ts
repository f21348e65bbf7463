import type { Database, Reader } from '../db/database.ts';
import { ApiError } from '../errors.ts';

/** What a follower keeps in memory. A transaction that changes one says so with `outdate`. */
export type Topic = 'identity' | 'hosts' | 'zones';

/** A follower has met something that only the lead can do or know. The request is then relayed. */
export class NeedsLead extends ApiError {
  constructor() {
    super(503, 'Only the leading replica can answer this.');
  }
}

/** It has no `Retry-After`, as a client that simply asked again might boot or book twice. */
export function outcomeUnknown(lost: string): ApiError {
  return new ApiError(
    503,
    `${lost} was lost during this request, which may or may not have been carried out.`,
  );
}

/** This process among the others on its PostgreSQL database, as the modules see it. */
export interface Replica {
  /** Only the lead writes. It also runs all that no request waits for. */
  readonly leads: boolean;
  /**
   * Throws unless this process still leads. It goes right before each change outside the database that
   * nothing fences, such as a command to a BMC, so that a process which was paused does not make it late.
   */
  confirmLead(): Promise<void>;
  /** On a follower, `reload` runs before the next answer once the topic has changed. */
  follow(topic: Topic, reload: (reader: Reader) => Promise<void>): void;
}

/** What the lead tells the others through the database. */
export interface LeadRecord {
  readonly host: string;
  readonly port: number;
  /** Of its certificate, if it speaks TLS. The others trust that one and no other. */
  readonly fingerprint: string | undefined;
  /** Shows that a relayed request comes from a replica, and is meant for this lead. */
  readonly secret: string;
  /** Replicas that agree on this give the same answers. */
  readonly setup: string;
}

interface RoleParts {
  readonly db: Database;
  /** Its reason says why. Closing the database gives the role up. */
  readonly ended: AbortSignal;
}

export interface Leading extends RoleParts {
  readonly kind: 'lead';
  /** There is none on SQLite, which has one process. */
  readonly replica: Replica | undefined;
  /** The address from which this machine reaches the database, if that is over a network. */
  readonly localAddress: string | undefined;
  /** Until the first call, the others wait. */
  announce(record: LeadRecord): Promise<void>;
}

export interface Following extends RoleParts {
  readonly kind: 'follow';
  readonly replica: Replica;
  lead(): LeadRecord;
  /** Resolves once memory shows all that was committed before the call. */
  catchUp(): Promise<void>;
}

export type Role = Leading | Following;
