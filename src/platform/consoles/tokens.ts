import { randomUUID } from 'node:crypto';
import type { Clock } from '../clock.ts';

const TOKEN_LIFE_MS = 10 * 60_000;
const MOST_TOKENS_OF_MACHINE = 16;

/** Each opens one machine's console, on the terms of its grant. They live in memory, as do their connections. */
export class ConsoleTokens<Grant> {
  readonly #clock: Clock;
  /** Oldest first, which is also the order in which they expire. */
  readonly #entries = new Map<string, { machineId: string; grant: Grant; expiresAt: number }>();
  readonly #tokensByMachine = new Map<string, string[]>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  issue(machineId: string, grant: Grant): string {
    this.#dropExpired();
    const token = randomUUID();
    const tokens = [...(this.#tokensByMachine.get(machineId) ?? []), token];
    this.#entries.set(token, { machineId, grant, expiresAt: this.#clock.now() + TOKEN_LIFE_MS });
    this.#tokensByMachine.set(machineId, tokens);
    if (tokens.length > MOST_TOKENS_OF_MACHINE) this.#dropOldestOf(machineId);
    return token;
  }

  find(token: string): Grant | undefined {
    const entry = this.#entries.get(token);
    return entry && entry.expiresAt > this.#clock.now() ? entry.grant : undefined;
  }

  revokeAll(machineId: string): void {
    for (const token of this.#tokensByMachine.get(machineId) ?? []) this.#entries.delete(token);
    this.#tokensByMachine.delete(machineId);
  }

  #dropExpired(): void {
    for (const { machineId, expiresAt } of this.#entries.values()) {
      if (expiresAt > this.#clock.now()) return;
      this.#dropOldestOf(machineId);
    }
  }

  #dropOldestOf(machineId: string): void {
    const [oldest = '', ...rest] = this.#tokensByMachine.get(machineId) ?? [];
    this.#entries.delete(oldest);
    if (rest.length > 0) this.#tokensByMachine.set(machineId, rest);
    else this.#tokensByMachine.delete(machineId);
  }
}
