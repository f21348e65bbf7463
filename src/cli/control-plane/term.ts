import type { Api, Authenticator, Switchboard } from '../../platform/index.ts';
import type { Metrics } from '../metrics/metrics.ts';
import type { ControlPlaneOptions } from './control-plane.ts';

type CleanUp = () => Promise<void> | void;

/** Undoes what was started, newest first. */
export class CleanUps {
  readonly #cleanUps: CleanUp[] = [];

  add(cleanUp: CleanUp): void {
    this.#cleanUps.push(cleanUp);
  }

  /** One that fails keeps no other from running. */
  async run(onFailure: (error: unknown) => void): Promise<void> {
    for (const cleanUp of this.#cleanUps.splice(0).reverse()) {
      try {
        await cleanUp();
      } catch (error) {
        onFailure(error);
      }
    }
  }
}

/** What lasts as long as the process, whichever role it has. */
export interface Premises {
  readonly options: ControlPlaneOptions;
  readonly switchboard: Switchboard;
  readonly metrics: Metrics;
  /** The routes that every replica answers by itself. */
  readonly processApi: Api;
  /** Where a client on this machine reaches it. */
  readonly origin: string;
  readonly port: number;
  /** Of the certificate in use. */
  fingerprint(): string | undefined;
}

/** The time that a process spends in one role. */
export interface Term {
  readonly apis: readonly Api[];
  readonly authenticate: Authenticator;
  /** Throws a 503 that says why requests would fail. */
  checkHealth(): Promise<void>;
  /** Tells the other replicas of a new certificate. */
  announce?(): Promise<void>;
}
