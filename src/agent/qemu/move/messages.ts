import * as Type from 'typebox/type';
import { FIRST_FREE_SLOT, LAST_SLOT } from '../machine/slots.ts';

export const CHUNK_BYTES = 2 ** 20;

const STRICT = { additionalProperties: false };
const NOTHING = Type.Object({});
const bytes = Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER });
const name = Type.String({ pattern: '^[A-Za-z0-9._-]{1,64}$' });
const digest = (length: number): Type.TString => Type.String({ pattern: `^[0-9a-f]{${length}}$` });

const BASE = Type.Object(
  { id: name, format: Type.Enum(['raw', 'qcow2']), sizeBytes: bytes, sha512: digest(128) },
  STRICT,
);

const PROCESSOR = Type.Object(
  {
    accelerator: Type.Enum(['kvm', 'tcg']),
    vendor: Type.String({ pattern: '^[ -~]{0,12}$' }),
    features: Type.Array(name, { maxItems: 1024 }),
  },
  STRICT,
);

/**
 * What two hosts say on the control channel of a move, in this order. Nothing in it is a path, and a name that
 * could reach QEMU is first looked up among the receiver's own.
 */
export const MESSAGES = {
  /** From the sender. Its data is the console log. */
  offer: Type.Object({
    live: Type.Boolean(),
    machineType: name,
    base: BASE,
    rootBytes: bytes,
    hasEphemeral: Type.Boolean(),
    nicSlots: Type.Record(Type.String(), Type.Integer({ minimum: FIRST_FREE_SLOT, maximum: LAST_SLOT })),
    processor: PROCESSOR,
  }),
  accept: Type.Object({ needsBase: Type.Boolean() }),
  /** For each file: its size, the pieces of it that hold data, and a digest of them. */
  file: Type.Object({ sizeBytes: bytes }),
  piece: Type.Object({ offset: bytes }),
  'end-of-file': Type.Object({ sha256: digest(64) }),
  /** From the receiver: it has the files, and in a live move its QEMU waits for the rest. */
  ready: NOTHING,
  sent: NOTHING,
  /** From the receiver: the copy is whole and on disk. */
  stored: NOTHING,
  /** From either, at any point. */
  failure: Type.Object({ reason: Type.String({ maxLength: 2000 }) }),
};

export type MessageKind = keyof typeof MESSAGES;
export type Body<Kind extends MessageKind> = Type.Static<(typeof MESSAGES)[Kind]>;

export type Message<Kinds extends MessageKind> = {
  [Kind in Kinds]: { readonly kind: Kind; readonly body: Body<Kind>; readonly data: Buffer };
}[Kinds];

export const CONTROL_CHANNEL = 'control';
export const MEMORY_CHANNEL = 'memory';
export const diskChannel = (node: string): string => `disk-${node}`;
