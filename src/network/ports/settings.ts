import { policy } from '../../identity/index.ts';
import { authorize, badRequest, type Caller, conflict, flag } from '../../platform/index.ts';
import type { NetworkRow } from '../networks/store.ts';
import { ownerOf } from '../resource/standard.ts';
import { encodePairs, type PairRequest } from './address-pairs.ts';
import { type DhcpOptionChange, mergeDhcpOptions } from './dhcp-options.ts';
import type { PortColumns } from './store.ts';

export const MAX_GROUPS_OF_PORT = 64;

/** How a host treats the port's traffic. What is undefined stays as it is, or takes its default. */
export interface SettingChanges {
  readonly adminStateUp: boolean | undefined;
  readonly portSecurity: boolean | undefined;
  readonly groupIds: readonly string[] | undefined;
  readonly addressPairs: readonly PairRequest[] | undefined;
  readonly dhcpOptions: readonly DhcpOptionChange[] | undefined;
}

export type Settings = Pick<
  PortColumns,
  'admin_state_up' | 'port_security_enabled' | 'address_pairs' | 'dhcp_options'
>;

export const NO_SETTINGS: Settings = {
  admin_state_up: 1,
  port_security_enabled: 0,
  address_pairs: '[]',
  dhcp_options: '[]',
};

const COLUMNS = Object.keys(NO_SETTINGS) as (keyof Settings)[];

/** A port that is a part of the network, such as an outside DHCP server's, starts without security. */
export function inheritedSettings(network: NetworkRow, deviceOwner: string): Settings {
  const isSecured = network.port_security_enabled === 1 && !deviceOwner.startsWith('network:');
  return { ...NO_SETTINGS, port_security_enabled: flag(isSecured) };
}

function checkUnsecured(settings: Settings, changes: SettingChanges, groupIds: readonly string[]): void {
  if (settings.address_pairs !== NO_SETTINGS.address_pairs) {
    const message = 'Port Security must be enabled in order to have allowed address pairs on a port.';
    throw conflict(message, 'AddressPairAndPortSecurityRequired');
  }
  if (changes.groupIds?.length) {
    const message = 'Port security must be enabled in order to use security groups.';
    throw badRequest(message, 'PortSecurityAndIPRequiredForSecurityGroups');
  }
  if ((changes.groupIds ?? groupIds).length > 0) {
    const message = 'Port has security group associated. Cannot disable port security until it is removed.';
    throw conflict(message, 'PortSecurityPortHasSecurityGroup');
  }
}

/** The columns that the changes lead to, for a port that is in these groups so far and will have this MAC. */
export function applySettings(
  caller: Caller,
  network: NetworkRow,
  port: Settings & { readonly mac_address: string; readonly groupIds: readonly string[] },
  changes: SettingChanges,
): Settings {
  const { adminStateUp, portSecurity, addressPairs, dhcpOptions } = changes;
  const settings: Settings = {
    admin_state_up: adminStateUp === undefined ? port.admin_state_up : flag(adminStateUp),
    port_security_enabled: portSecurity === undefined ? port.port_security_enabled : flag(portSecurity),
    address_pairs: addressPairs ? encodePairs(addressPairs, port.mac_address) : port.address_pairs,
    dhcp_options: dhcpOptions ? mergeDhcpOptions(port.dhcp_options, dhcpOptions) : port.dhcp_options,
  };
  // On a shared network, either would let the port pass for a neighbour.
  if (differsIn(port, settings, ['port_security_enabled', 'address_pairs'])) {
    authorize(caller, policy.port.setSecurity, ownerOf(network));
  }
  if (!settings.port_security_enabled) checkUnsecured(settings, changes, port.groupIds);
  return settings;
}

export function differsIn(a: Settings, b: Settings, columns: readonly (keyof Settings)[] = COLUMNS): boolean {
  return columns.some((column) => a[column] !== b[column]);
}
