import { isIPv6 } from 'node:net';
import { ApiError, badRequest } from '../../platform/index.ts';
import { differing } from '../changes.ts';
import type { Baremetal } from '../context.ts';
import type { Json, Node } from '../nodes/node.ts';
import { MASK } from '../nodes/secrets.ts';
import type { WantedBmc } from './wire.ts';

const IPMI_PORT = '623';

/** Where a BMC answers for one machine. */
export interface Endpoint {
  readonly driver: string;
  readonly host: string;
  /** Empty for the protocol's usual one. */
  readonly port: string;
  /** Empty if it is the only one. */
  readonly system: string;
}

function redfishUrlOf(address: unknown): URL | undefined {
  if (typeof address !== 'string') return undefined;
  const url = address.includes('://') ? address : `https://${isIPv6(address) ? `[${address}]` : address}`;
  return URL.canParse(url) ? new URL(url) : undefined;
}

function redfishAddress({ host, port }: WantedBmc, stored: unknown): string | undefined {
  const before = redfishUrlOf(stored);
  const named = redfishUrlOf(host);
  if (host !== undefined && !named) return host;
  const url = named && named.hostname !== before?.hostname ? named : redfishUrlOf(stored);
  if (url && port !== undefined) url.port = String(port);
  return url?.href === before?.href ? undefined : url?.href.replace(/\/$/, '');
}

function settingsOf(driver: string, bmc: WantedBmc, stored: Json): Json {
  const { host, port, username, password, cipher_suite: cipherSuite, system, ca } = bmc;
  const hasRedfishSettings = system !== undefined || ca !== undefined;
  if (driver === 'ipmi' && hasRedfishSettings) {
    throw badRequest('A system and a CA are for Redfish, and the driver is ipmi. Name the driver redfish.');
  }
  if (driver === 'redfish' && cipherSuite !== undefined) {
    throw badRequest('A cipher suite is for IPMI, and the driver is redfish.');
  }
  if (driver === 'redfish' || hasRedfishSettings) {
    return {
      redfish_address: redfishAddress(bmc, stored.redfish_address),
      redfish_username: username,
      redfish_password: password,
      redfish_system_id: system,
      redfish_verify_ca: ca,
    };
  }
  // The port belongs to the old address.
  const isMoved = host !== undefined && host !== stored.ipmi_address && stored.ipmi_port !== undefined;
  return {
    ipmi_address: host,
    ipmi_port: port ?? (isMoved ? Number(IPMI_PORT) : undefined),
    ipmi_username: username,
    ipmi_password: password,
    ipmi_cipher_suite: cipherSuite,
  };
}

/** A password that cannot be decrypted any more differs from any that a file gives. */
function revealed(bm: Baremetal, node: Node): Json {
  try {
    return bm.hardware.driverInfoOf(node);
  } catch (error) {
    if (error instanceof ApiError) return node.driver_info;
    throw error;
  }
}

/** The node's next `driver_info`, and the keys of it that change. */
export function planDriverInfo(
  bm: Baremetal,
  driver: string,
  bmc: WantedBmc,
  node: Node | undefined,
): { info: Json; changed: string[] } {
  const stays = node !== undefined && node.driver === driver;
  if (bmc.password === MASK && !stays)
    throw badRequest(`The password is the mask ${MASK}, and not the real one.`);
  const kept = stays ? node.driver_info : {};
  const wanted = settingsOf(
    driver,
    { ...bmc, password: bmc.password === MASK ? undefined : bmc.password },
    kept,
  );
  const change = differing(stays ? revealed(bm, node) : {}, wanted);
  return { info: { ...kept, ...change }, changed: Object.keys(change) };
}

export function endpointOf(driver: string, info: Json): Endpoint | undefined {
  const url = redfishUrlOf(driver === 'redfish' ? info.redfish_address : info.ipmi_address);
  if (!url || (driver !== 'ipmi' && driver !== 'redfish')) return undefined;
  const ipmiPort = String(info.ipmi_port ?? IPMI_PORT);
  if (driver === 'ipmi')
    return { driver, host: url.hostname, port: ipmiPort === IPMI_PORT ? '' : ipmiPort, system: '' };
  const system = String(info.redfish_system_id ?? '').replace(/\/$/, '');
  return { driver, host: url.hostname, port: url.port, system: system.toLowerCase() };
}

/** Most BMCs speak both protocols, each on its usual port. */
export function isSameMachine(one: Endpoint, other: Endpoint): boolean {
  if (one.host !== other.host || one.port !== other.port) return false;
  if (one.driver !== other.driver) return one.port === '';
  return one.system === other.system || one.system === '' || other.system === '';
}
