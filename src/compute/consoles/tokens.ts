import { randomUUID } from 'node:crypto';
import type { Clock } from '../../platform/index.ts';

const TOKEN_LIFE_MS = 10 * 60_000;
const MOST_TOKENS_OF_SERVER = 16;

/** What a token opens: one server's console, for as long as the server stays on one host. */
export interface ConsoleGrant {
  readonly serverId: string;
  readonly hostId: string;
}

/** They live in memory, as do the connections that they open. */
export class ConsoleTokens {
  readonly #clock: Clock;
  /** Oldest first, which is also the order in which they expire. */
  readonly #grants = new Map<string, ConsoleGrant & { expiresAt: number }>();
  readonly #tokensByServer = new Map<string, string[]>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  issue(grant: ConsoleGrant): string {
    this.#dropExpired();
    const token = randomUUID();
    const tokens = [...(this.#tokensByServer.get(grant.serverId) ?? []), token];
    this.#grants.set(token, { ...grant, expiresAt: this.#clock.now() + TOKEN_LIFE_MS });
    this.#tokensByServer.set(grant.serverId, tokens);
    if (tokens.length > MOST_TOKENS_OF_SERVER) this.#dropOldestOf(grant.serverId);
    return token;
  }

  find(token: string): ConsoleGrant | undefined {
    const grant = this.#grants.get(token);
    return grant && grant.expiresAt > this.#clock.now() ? grant : undefined;
  }

  #dropExpired(): void {
    for (const { serverId, expiresAt } of this.#grants.values()) {
      if (expiresAt > this.#clock.now()) return;
      this.#dropOldestOf(serverId);
    }
  }

  #dropOldestOf(serverId: string): void {
    const [oldest = '', ...rest] = this.#tokensByServer.get(serverId) ?? [];
    this.#grants.delete(oldest);
    if (rest.length > 0) this.#tokensByServer.set(serverId, rest);
    else this.#tokensByServer.delete(serverId);
  }
}
