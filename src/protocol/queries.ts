import * as Type from 'typebox/type';
import type { PipeId } from './actions.ts';

/** A request that takes no epoch, and waits for no command. */
export type Query =
  | { readonly kind: 'uptime' }
  | { readonly kind: 'diagnostics'; readonly guestId: string }
  /** Joins the guest's serial port to the pipe's channel `SERIAL_CHANNEL`, until either closes. */
  | { readonly kind: 'open-serial'; readonly guestId: string; readonly pipe: PipeId }
  | { readonly kind: 'move-progress'; readonly guestId: string }
  /** Pauses a guest that is being sent, so that its memory stops changing. */
  | { readonly kind: 'finish-move'; readonly guestId: string }
  /** Answers when the cleaning has ended. A repeat joins the one in progress. */
  | { readonly kind: 'clean-device'; readonly address: string };

const count = Type.Integer({ minimum: 0 });
const NOTHING = Type.Object({});
const PROGRESS = Type.Object({ totalBytes: count, remainingBytes: count });

const DIAGNOSTICS = Type.Object({
  uptimeSeconds: count,
  /** For each virtual processor. */
  cpuNanoseconds: Type.Array(Type.Number({ minimum: 0 })),
  residentMemoryMb: count,
  disks: Type.Array(
    Type.Object({
      name: Type.String({ pattern: '^[a-z]{1,8}$' }),
      readBytes: count,
      readRequests: count,
      writtenBytes: count,
      writeRequests: count,
      errors: count,
    }),
  ),
  /** As the guest sees it. */
  nics: Type.Array(
    Type.Object({
      portId: Type.String(),
      macAddress: Type.String(),
      received: Type.Object({ bytes: count, packets: count, errors: count, dropped: count }),
      sent: Type.Object({ bytes: count, packets: count, errors: count, dropped: count }),
    }),
  ),
});

export const QUERY_ANSWERS = {
  uptime: Type.Object({ seconds: count, loads: Type.Array(Type.Number(), { minItems: 3, maxItems: 3 }) }),
  diagnostics: DIAGNOSTICS,
  'open-serial': NOTHING,
  'move-progress': Type.Object({ memory: PROGRESS, disk: PROGRESS }),
  'finish-move': NOTHING,
  'clean-device': NOTHING,
} satisfies Record<Query['kind'], Type.TObject>;

export type AnswerTo<Kind extends Query['kind']> = Type.Static<(typeof QUERY_ANSWERS)[Kind]>;
export type Diagnostics = AnswerTo<'diagnostics'>;
export type MoveProgress = AnswerTo<'move-progress'>;
