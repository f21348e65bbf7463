import { nullable, optional, Type } from '../../platform/index.ts';

const RESERVATION = Type.Object({
  id: Type.String(),
  resource_type: Type.String(),
  min: optional(Type.Integer()),
  amount: optional(Type.Integer()),
});

const BLAZAR_LEASE = Type.Object({
  id: Type.String(),
  name: Type.String(),
  project_id: Type.String(),
  status: Type.String(),
  start_date: Type.String(),
  end_date: Type.String(),
  degraded: Type.Boolean(),
  degraded_reasons: Type.Array(Type.String()),
  reservations: Type.Array(RESERVATION),
});

const MACHINE = Type.Object({
  name: Type.String(),
  kind: Type.String(),
  reservation_id: Type.String(),
  instances: nullable(Type.Integer()),
  ready: Type.Boolean(),
});

const SERVER = Type.Object({
  id: Type.String(),
  name: Type.String(),
  status: Type.String(),
  machine: nullable(Type.String()),
  addresses: Type.Array(Type.String()),
  fault: nullable(Type.String()),
});

const PROGRESS = Type.Object({
  id: Type.String(),
  name: Type.String(),
  status: Type.String(),
  degraded: Type.Boolean(),
  degraded_reasons: Type.Array(Type.String()),
  start: Type.String(),
  end: Type.String(),
  launching: Type.Boolean(),
  machines: Type.Array(MACHINE),
  servers: Type.Array(SERVER),
});

const SLOT = Type.Object({ start: Type.String(), end: Type.String() });

export const LEASE_REPLY = Type.Object({ lease: BLAZAR_LEASE });
export const LEASES_REPLY = Type.Object({ leases: Type.Array(BLAZAR_LEASE) });
export const PROGRESS_REPLY = Type.Object({ lease: PROGRESS });
export const SLOTS_REPLY = Type.Object({ slots: Type.Array(SLOT), reason: nullable(Type.String()) });

export type BlazarLease = Type.Static<typeof BLAZAR_LEASE>;
/** A lease with its machines and servers. */
export type Progress = Type.Static<typeof PROGRESS>;
export type Slot = Type.Static<typeof SLOT>;
export type Slots = Type.Static<typeof SLOTS_REPLY>;
