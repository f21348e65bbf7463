import { dictionary, nullable, optional, strict, Type } from '../../platform/index.ts';

export const NODE_IMPORTS_PATH = '/berth/v1/node-imports';
export const RACK_CHECKS_PATH = '/berth/v1/rack-checks';

const text = optional(Type.String({ minLength: 1 }));

const BMC = strict({
  host: text,
  port: optional(Type.Integer({ minimum: 1, maximum: 65_535 })),
  username: text,
  password: text,
  cipher_suite: optional(Type.Integer()),
  system: text,
  ca: text,
});

const NIC = strict({ mac: Type.String(), network: text, switch: text, port: text });

/** What is left out stays as it is on a node that exists. */
const NODE = strict({
  /** Where the file has it, for messages. */
  line: Type.Integer(),
  name: Type.String(),
  /** Its driver or BMC could not be read from the file. A dry run checks the rest. */
  partial: optional(Type.Boolean()),
  driver: text,
  bmc: optional(BMC),
  resource_class: text,
  owner: text,
  traits: optional(Type.Array(Type.String())),
  boot_mode: optional(Type.Enum(['bios', 'uefi'])),
  properties: optional(dictionary(Type.Unknown())),
  nics: optional(Type.Array(NIC)),
});

export const IMPORT_REQUEST = strict({
  dry_run: optional(Type.Boolean()),
  inspect: optional(Type.Boolean()),
  reservable: optional(Type.Boolean()),
  nodes: Type.Array(NODE),
});

const OUTCOME = Type.Object({
  id: Type.String(),
  name: Type.String(),
  resource_class: nullable(Type.String()),
  properties: dictionary(Type.Unknown()),
  is_new: Type.Boolean(),
  /** What changed on a node that existed, in words. */
  changes: Type.Array(Type.String()),
  /** `begun` by this import, or `under way` before it. */
  enrolment: nullable(Type.Enum(['begun', 'under way'])),
  inspected: Type.Boolean(),
  reservable: optional(Type.Boolean()),
  notes: Type.Array(Type.String()),
});

const PROBLEM = Type.Object({ line: Type.Integer(), message: Type.String() });

export const IMPORT_REPLY = Type.Object({ nodes: Type.Array(OUTCOME) });
/** The body of a 422. */
export const IMPORT_REFUSAL = Type.Object({ problems: Type.Array(PROBLEM) });

type Loosened<Fields> = {
  readonly [Key in keyof Fields]: Fields[Key] | (undefined extends Fields[Key] ? undefined : never);
};

export type WantedBmc = Loosened<Type.Static<typeof BMC>>;
export type WantedNic = Loosened<Type.Static<typeof NIC>>;
export type WantedNode = Loosened<
  Omit<Type.Static<typeof NODE>, 'bmc' | 'nics'> & { bmc?: WantedBmc; nics?: WantedNic[] }
>;
export type ImportOutcome = Type.Static<typeof OUTCOME>;
export type ImportProblem = Type.Static<typeof PROBLEM>;
