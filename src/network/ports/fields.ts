import { nullable, optional, strict, Type } from '../../platform/index.ts';
import { ipText, shortText, uuid } from '../resource/fields.ts';
import { decodePairs, parsePairs } from './address-pairs.ts';
import { decodeDhcpOptions, MAX_DHCP_OPTIONS } from './dhcp-options.ts';
import { MAX_GROUPS_OF_PORT, type SettingChanges, type Settings } from './settings.ts';

const addressPair = strict({ ip_address: ipText, mac_address: optional(shortText) });

const dhcpOption = strict({
  opt_name: Type.String({ minLength: 1, maxLength: 64 }),
  opt_value: nullable(shortText),
  // The `openstack` client sends it as text.
  ip_version: optional(Type.Enum([4, 6, '4', '6'])),
});

export const settingFields = {
  admin_state_up: optional(Type.Boolean()),
  port_security_enabled: optional(Type.Boolean()),
  security_groups: optional(nullable(Type.Array(uuid, { maxItems: MAX_GROUPS_OF_PORT, uniqueItems: true }))),
  allowed_address_pairs: optional(nullable(Type.Array(addressPair))),
  extra_dhcp_opts: optional(nullable(Type.Array(dhcpOption, { maxItems: MAX_DHCP_OPTIONS }))),
};

export function readSettings(fields: Type.Static<Type.TObject<typeof settingFields>>): SettingChanges {
  const { security_groups: groupIds, allowed_address_pairs: pairs } = fields;
  return {
    adminStateUp: fields.admin_state_up,
    portSecurity: fields.port_security_enabled,
    groupIds: groupIds === null ? [] : groupIds,
    addressPairs: pairs === undefined ? undefined : parsePairs(pairs ?? []),
    dhcpOptions: fields.extra_dhcp_opts?.map((option) => ({
      ipVersion: Number(option.ip_version) === 6 ? 6 : 4,
      name: option.opt_name,
      value: option.opt_value,
    })),
  };
}

export function settingsView(
  port: Settings & { readonly groupIds: readonly string[] },
): Record<string, unknown> {
  return {
    admin_state_up: port.admin_state_up === 1,
    port_security_enabled: port.port_security_enabled === 1,
    security_groups: port.groupIds,
    allowed_address_pairs: decodePairs(port.address_pairs).map(({ macAddress, address }) => {
      return { mac_address: macAddress, ip_address: address };
    }),
    extra_dhcp_opts: decodeDhcpOptions(port.dhcp_options).map(({ name, value, ipVersion }) => {
      return { opt_name: name, opt_value: value, ip_version: ipVersion };
    }),
  };
}
