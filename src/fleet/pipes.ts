import { randomUUID } from 'node:crypto';
import type { Duplex } from 'node:stream';
import { badRequest, conflict, notFound } from '../platform/index.ts';
import { CHANNEL_NAME, type PipeId, streamPair } from '../protocol/index.ts';

const CONTROL_PLANE = '';
const MOST_CHANNELS = 64;

export interface OpenPipe {
  readonly id: PipeId;
  /** Destroys its channels, and fails those that still wait for their other end. */
  close(): void;
}

export interface HostPipe extends OpenPipe {
  /** Resolves when the host has opened the channel too. */
  open(channel: string): Promise<Duplex>;
}

interface Meeting {
  /** Who came first, until the other has. */
  waiter: string | undefined;
  readonly ends: [Duplex, Duplex];
  readonly met: Promise<void>;
  readonly meet: () => void;
}

interface Registration {
  readonly parties: readonly string[];
  readonly meetings: Map<string, Meeting>;
}

function newMeeting(waiter: string): Meeting {
  const ends = streamPair();
  let meet = (): void => undefined;
  const met = new Promise<void>((resolve, reject) => {
    meet = resolve;
    ends[0].once('close', () => reject(conflict('The other end of the transfer did not come.')));
  });
  return { waiter, ends, met, meet };
}

/**
 * Byte streams between two hosts, or a host and the control plane. Hosts dial in for these as for all else, so
 * they listen on no port and need no trust in one another. A pipe lives in memory, for as long as its work.
 */
export class Pipes {
  readonly #pipes = new Map<PipeId, Registration>();

  /** The id is the caller's, so that a step can name it in a command that it may have to repeat. */
  between(id: PipeId, hostId: string, otherHostId: string): OpenPipe {
    const pipe: Registration = { parties: [hostId, otherHostId], meetings: new Map() };
    this.#pipes.set(id, pipe);
    return { id, close: () => this.#close(id, pipe) };
  }

  toHost(hostId: string, id: PipeId = randomUUID()): HostPipe {
    return {
      ...this.between(id, hostId, CONTROL_PLANE),
      open: (channel) => this.join(CONTROL_PLANE, id, channel),
    };
  }

  /** One party's end of a channel, once the other party has asked for its own. */
  async join(party: string, id: PipeId, channel: string): Promise<Duplex> {
    const pipe = this.#pipes.get(id);
    if (!pipe?.parties.includes(party)) throw notFound('The transfer is over, or is not for this host.');
    const known = pipe.meetings.get(channel);
    if (known) {
      if (known.waiter === undefined || known.waiter === party) throw conflict('The channel has been used.');
      known.waiter = undefined;
      known.meet();
      return known.ends[1];
    }
    if (!CHANNEL_NAME.test(channel) || pipe.meetings.size >= MOST_CHANNELS) {
      throw badRequest('The channel has a bad name, or is one too many.');
    }
    const meeting = newMeeting(party);
    pipe.meetings.set(channel, meeting);
    await meeting.met;
    return meeting.ends[0];
  }

  close(): void {
    for (const [id, pipe] of this.#pipes) this.#close(id, pipe);
  }

  #close(id: PipeId, pipe: Registration): void {
    if (this.#pipes.get(id) === pipe) this.#pipes.delete(id);
    for (const { ends } of pipe.meetings.values()) {
      for (const end of ends) end.destroy();
    }
  }
}
