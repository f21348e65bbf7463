import * as Type from 'typebox/type';
import type { GuestAction } from './actions.ts';
import { HOST_REPORT } from './host.ts';
import { type NetworkUpdate, PORT_REPORT } from './network.ts';
import type { Query } from './queries.ts';

/** Rises only for a change that an older peer cannot ignore. Unknown fields are always ignored. */
export const PROTOCOL_VERSION = 1;

export const AGENT_PATHS = {
  join: '/berth/v1/agent/join',
  socket: '/berth/v1/agent/socket',
  images: '/berth/v1/agent/images',
  pipe: '/berth/v1/agent/pipe',
} as const;

/** Both ends send a WebSocket ping this often, and drop a peer that has been silent for three of them. */
export const HEARTBEAT_MS = 5000;

/**
 * A guest's epoch rises with each thing asked of it. A host does a command once: a repeat gets the same
 * answer, and one with an older epoch is refused. A newer one interrupts the one in progress.
 */
export interface GuestCommand {
  readonly guestId: string;
  readonly epoch: number;
  readonly action: GuestAction;
}

/** A guest whose server has left the host. It is destroyed before the host plugs anything. */
export type StaleGuest = Omit<GuestCommand, 'action'>;

export type ControlMessage =
  | { readonly type: 'welcome'; readonly protocol: number; readonly stale?: readonly StaleGuest[] }
  | { readonly type: 'query'; readonly requestId: number; readonly query: Query }
  | ({ readonly type: 'command'; readonly requestId: number } & GuestCommand)
  | ({ readonly type: 'network' } & NetworkUpdate)
  | { readonly type: 'read-console'; readonly requestId: number; readonly guestId: string };

const GUEST_REPORT = Type.Object({
  guestId: Type.String({ format: 'uuid' }),
  /** The epoch of the last command that the host took for this guest. */
  epoch: Type.Integer({ minimum: 0 }),
  power: Type.Enum(['running', 'paused', 'suspended', 'off', 'absent']),
});

const requestId = Type.Integer();
const failure = Type.Optional(Type.String());

export const AGENT_MESSAGES = {
  /** First on every connection. It lists every guest that the host has. */
  hello: Type.Object({
    type: Type.Literal('hello'),
    protocol: Type.Integer(),
    host: HOST_REPORT,
    guests: Type.Array(GUEST_REPORT),
    /** Every port that is wired or at fault. */
    ports: Type.Optional(Type.Array(PORT_REPORT)),
  }),
  /** A change that no command asked for. */
  report: Type.Object({ type: Type.Literal('report'), guest: GUEST_REPORT }),
  /** Ports whose wiring has changed. */
  wiring: Type.Object({ type: Type.Literal('wiring'), ports: Type.Array(PORT_REPORT) }),
  result: Type.Object({ type: Type.Literal('result'), requestId, guest: GUEST_REPORT, failure }),
  console: Type.Object({ type: Type.Literal('console'), requestId, text: Type.String(), failure }),
  answer: Type.Object({ type: Type.Literal('answer'), requestId, value: Type.Unknown(), failure }),
};

export type GuestReport = Type.Static<typeof GUEST_REPORT>;
export type Power = GuestReport['power'];
export type AgentMessage = Type.Static<(typeof AGENT_MESSAGES)[keyof typeof AGENT_MESSAGES]>;

/** How a command ended, and the state that it left the guest in. */
export interface CommandResult {
  readonly guest: GuestReport;
  readonly failure?: string;
}
