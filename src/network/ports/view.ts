import { policy } from '../../identity/index.ts';
import { allows, type Caller } from '../../platform/index.ts';
import { bindingView } from '../bindings/fields.ts';
import { standardView } from '../resource/fields.ts';
import { settingsView } from './fields.ts';
import type { Port } from './ports.ts';

export function portView(port: Port, caller: Caller): Record<string, unknown> {
  return {
    ...standardView(port),
    network_id: port.network_id,
    status: port.status,
    mac_address: port.mac_address,
    fixed_ips: port.addresses.map((row) => ({ subnet_id: row.subnet_id, ip_address: row.address })),
    device_id: port.device_id,
    device_owner: port.device_owner,
    ...settingsView(port),
    'binding:vnic_type': port.shown_vnic_type,
    ...(allows(caller, policy.port.readBinding) ? bindingView(port) : {}),
  };
}
