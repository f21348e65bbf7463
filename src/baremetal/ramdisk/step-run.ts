import type { Clock, Platform, Replica } from '../../platform/index.ts';
import { AgentClient, type Command, NoAnswer, type Outcome, RESTARTED } from './agent-client.ts';
import type { Session } from './session-store.ts';
import type { Sessions } from './sessions.ts';

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 15_000;
/** A full erase may take days, so its deadline would be too late a way to notice a dead machine. */
const LONGEST_SILENCE_MS = 10 * 60_000;

/** The agent sends a heartbeat when a command ends, so asking is only the fallback. */
function pauseMs(round: number): number {
  return Math.min(FIRST_PAUSE_MS * 2 ** round, LONGEST_PAUSE_MS);
}

export interface Task extends Command {
  /** Throws if the result of a command that succeeded is not good enough. */
  readonly verify?: (result: unknown) => void;
}

/**
 * Takes a ramdisk through the commands of one step. The agent keeps a list of its commands, and Berth stores only where
 * the step begins in it. So a command is sent only if its place is empty, whether Berth restarted or a reply was lost.
 */
export class StepRun {
  readonly #clock: Clock;
  readonly #replica: Replica | undefined;
  readonly #sessions: Sessions;
  readonly #session: Session;
  readonly #agent: AgentClient;
  readonly #signal: AbortSignal;

  constructor({ clock, replica }: Platform, sessions: Sessions, session: Session, signal: AbortSignal) {
    const { address: host, port } = session;
    const token = sessions.tokenOf(session);
    if (host === null || port === null || token === undefined)
      throw new Error('The ramdisk has not registered.');
    this.#clock = clock;
    this.#replica = replica;
    this.#sessions = sessions;
    this.#session = session;
    this.#agent = new AgentClient(clock, { host, port, token });
    this.#signal = signal;
  }

  async perform(tasks: readonly Task[]): Promise<void> {
    const start = this.#session.step_start ?? (await this.#until(async (outcomes) => outcomes.length));
    await this.#sessions.storeStepStart(this.#session, start, this.#signal);
    for (const [index, task] of tasks.entries()) {
      const outcome = await this.#complete(task, start + index);
      if (!task.name.endsWith(outcome.command_name))
        throw new Error('The ramdisk has run a command that Berth did not send.');
      if (outcome.command_status !== 'SUCCEEDED')
        throw new Error(`The ramdisk says: ${this.#agent.reasonOf(outcome)}.`);
      task.verify?.(outcome.command_result);
    }
    await this.#sessions.storeStepStart(this.#session, null, this.#signal);
  }

  #complete({ name, params }: Command, place: number): Promise<Outcome> {
    return this.#until(async (outcomes) => {
      if (outcomes.length < place) throw new Error(RESTARTED);
      const outcome = outcomes[place];
      if (outcome) return outcome.command_status === 'RUNNING' ? undefined : outcome;
      await this.#replica?.confirmLead();
      await this.#agent.start({ name, params }, this.#signal);
      return undefined;
    });
  }

  /** Reads the agent's list until `look` returns something. */
  async #until<Result>(look: (outcomes: Outcome[]) => Promise<Result | undefined>): Promise<Result> {
    const clock = this.#clock;
    let silence: { readonly since: number; readonly cause: string } | undefined;
    const unanswered = (): Error => new Error(`The ramdisk does not answer: ${silence?.cause}.`);
    try {
      return await this.#sessions.watch(this.#session.node_id, this.#signal, pauseMs, async () => {
        try {
          const result = await look(await this.#agent.outcomes(this.#signal));
          silence = undefined;
          return result;
        } catch (error) {
          if (!(error instanceof NoAnswer)) throw error;
          silence = { since: silence?.since ?? clock.now(), cause: error.message };
          if (clock.now() - silence.since >= LONGEST_SILENCE_MS) throw unanswered();
          return undefined;
        }
      });
    } catch (error) {
      throw this.#signal.aborted && silence ? unanswered() : error;
    }
  }
}
