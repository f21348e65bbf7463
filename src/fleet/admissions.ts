/** A socket, or a download. */
export interface Connection {
  readonly destroyed: boolean;
  destroy(): unknown;
  once(event: 'close', listener: () => void): unknown;
}

/** What is open under each agent's secret, so that it can end with that secret. */
export class Admissions {
  readonly #bySecret = new Map<string, Set<Connection>>();

  add(secretHash: string, connection: Connection): void {
    if (connection.destroyed) return;
    const open = this.#bySecret.get(secretHash) ?? new Set();
    this.#bySecret.set(secretHash, open.add(connection));
    connection.once('close', () => {
      open.delete(connection);
      if (open.size === 0) this.#bySecret.delete(secretHash);
    });
  }

  end(secretHash: string): void {
    for (const connection of this.#bySecret.get(secretHash) ?? []) connection.destroy();
  }
}
