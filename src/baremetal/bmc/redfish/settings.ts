import path from 'node:path';
import type { DriverInfo } from '../bmc.ts';
import { flagOf, InfoReader, invalidSetting } from '../info-reader.ts';

const AUTH_TYPES = ['auto', 'basic', 'session'] as const;

export const REDFISH_PROPERTIES = {
  redfish_address: 'The HTTPS URL of the BMC, or its host. A path replaces /redfish/v1. Required.',
  redfish_system_id:
    'The path of the system, such as /redfish/v1/Systems/1. Required if the BMC has more than one.',
  redfish_username: 'A user who may control the system. Optional.',
  redfish_password: 'The password of that user. Optional.',
  redfish_verify_ca:
    'True, the default, trusts the usual authorities. The path of a PEM file, or of a directory of them, ' +
    'trusts those instead. False checks nothing. Optional.',
  redfish_auth_type: 'basic, session, or auto, the default, which tries them in that order. Optional.',
};

export interface RedfishSettings {
  /** The service root. */
  readonly root: URL;
  readonly system: URL | undefined;
  readonly username: string | undefined;
  readonly password: string;
  /** Whether to check the certificate, or the path of the authorities to check it against. */
  readonly trust: boolean | string;
  readonly authType: (typeof AUTH_TYPES)[number];
}

function rootOf(address: string): URL {
  const wrong = (reason: string): Error => invalidSetting('redfish_address', reason);
  const url = address.includes('://') ? address : `https://${address}`;
  if (!URL.canParse(url)) throw wrong('must be a URL or a host');
  const root = new URL(url);
  if (root.protocol !== 'https:') throw wrong('must use https, or the password would travel in the clear');
  if (root.username || root.password) throw wrong('may not hold a user or a password');
  if (root.search || root.hash) throw wrong('may not have a query or a fragment');
  if (root.pathname === '/') root.pathname = '/redfish/v1/';
  return root;
}

function systemOf(id: string, root: URL): URL {
  const system = id.startsWith('/') && URL.canParse(id, root.href) ? new URL(id, root) : undefined;
  if (system?.origin === root.origin) return system;
  throw invalidSetting('redfish_system_id', 'must be a path, such as /redfish/v1/Systems/1');
}

function trustOf(setting: string): boolean | string {
  const trust = path.isAbsolute(setting) ? setting : flagOf(setting);
  if (trust === undefined)
    throw invalidSetting('redfish_verify_ca', 'must be true, false or an absolute path');
  return trust;
}

export function readRedfishSettings(info: DriverInfo): RedfishSettings {
  const reader = new InfoReader(info, 'redfish_', REDFISH_PROPERTIES);
  const root = rootOf(reader.required('redfish_address'));
  const systemId = reader.text('redfish_system_id');
  const password = reader.text('redfish_password');
  const authType = reader.choice('redfish_auth_type', AUTH_TYPES) ?? 'auto';
  const needsUser = password !== undefined || authType === 'session';
  return {
    root,
    system: systemId === undefined ? undefined : systemOf(systemId, root),
    username: needsUser ? reader.required('redfish_username') : reader.text('redfish_username'),
    password: password ?? '',
    trust: trustOf(reader.text('redfish_verify_ca') ?? 'true'),
    authType,
  };
}
