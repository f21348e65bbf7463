import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import {
  type Clock,
  messageOf,
  optional,
  Type,
  UNVERSIONED,
  validate,
  withDeadline,
} from '../../platform/index.ts';
import { quote } from '../bmc/quote.ts';
import type { Json } from '../nodes/node.ts';

export const RESTARTED = 'The ramdisk has restarted, and lost its token and its work.';

const TIMEOUT_MS = 60_000;
/** The agent's list repeats the arguments of each step, and so the config drive. */
const LONGEST_ANSWER_BYTES = 16 * 2 ** 20;

const outcome = Type.Object({
  command_name: Type.String(),
  command_status: Type.String(),
  command_result: optional(Type.Unknown()),
  command_error: optional(Type.Unknown()),
});
const commandList = Type.Object({ commands: Type.Array(outcome) });

export type Outcome = Type.Static<typeof outcome>;

export interface Command {
  /** Such as `standby.sync`. */
  readonly name: string;
  readonly params: Json;
}

export interface AgentAddress {
  readonly host: string;
  readonly port: number;
  readonly token: string;
}

/** The call may or may not have arrived, and can be tried again. */
export class NoAnswer extends Error {}

async function readAnswer(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > LONGEST_ANSWER_BYTES) throw new Error('its answer is too long');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** The API of one ironic-python-agent. It follows no redirect. */
export class AgentClient {
  readonly #clock: Clock;
  readonly #address: AgentAddress;

  constructor(clock: Clock, address: AgentAddress) {
    this.#clock = clock;
    this.#address = address;
  }

  /** Every command that the agent has been given, oldest first. */
  async outcomes(signal: AbortSignal): Promise<Outcome[]> {
    const text = await this.#call('GET', undefined, signal);
    try {
      const answer = JSON.parse(text);
      validate(commandList, UNVERSIONED, answer, 'answer');
      return answer.commands;
    } catch {
      throw new Error("The ramdisk's answer is not a list of commands.");
    }
  }

  async start(command: Command, signal: AbortSignal): Promise<void> {
    await this.#call('POST', JSON.stringify(command), signal);
  }

  /** Why a command failed, in one line. */
  reasonOf({ command_error: error, command_status: status }: Outcome): string {
    const { message, details } = Object(error);
    const parts = [error, message, details].filter((part) => typeof part === 'string');
    return quote(parts.join(': ') || status, this.#address.token);
  }

  async #call(method: string, body: string | undefined, signal: AbortSignal): Promise<string> {
    const { status, text } = await this.#exchange(method, body, signal);
    if (status === 200) return text;
    if (status === 401) throw new Error(RESTARTED);
    const refusal = `${status} ${quote(text, this.#address.token)}`;
    if (status === 409 || status >= 500) throw new NoAnswer(refusal);
    throw new Error(`The ramdisk refused the command: ${refusal}.`);
  }

  async #exchange(
    method: string,
    body: string | undefined,
    outer: AbortSignal,
  ): Promise<{ status: number; text: string }> {
    const { host, port, token } = this.#address;
    const path = `/v1/commands/?agent_token=${token}`;
    const headers = { 'content-type': 'application/json', 'content-length': Buffer.byteLength(body ?? '') };
    try {
      return await withDeadline(this.#clock, TIMEOUT_MS, outer, async (signal) => {
        const call = request({ host, port, path, method, headers, signal, agent: false }).end(body);
        // A later error also ends the reading of the answer.
        call.on('error', () => undefined);
        const [response] = await once(call, 'response');
        return { status: response.statusCode, text: await readAnswer(response) };
      });
    } catch (error) {
      outer.throwIfAborted();
      throw new NoAnswer(quote(messageOf(error), token));
    }
  }
}
