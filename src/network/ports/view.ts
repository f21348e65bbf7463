import { policy } from '../../identity/index.ts';
import { allows, type Caller } from '../../platform/index.ts';
import { standardView } from '../resource/fields.ts';
import type { Port } from './ports.ts';

function vifDetails(port: Port): object {
  if (port.failure !== null) return { failure_reason: `Cannot bind on ${port.host}: ${port.failure}.` };
  return port.host === null ? {} : { connectivity: 'l2', port_filter: false };
}

export function portView(port: Port, caller: Caller): Record<string, unknown> {
  const binding = {
    'binding:host_id': port.host ?? '',
    'binding:vif_type': port.vif_type ?? 'unbound',
    'binding:vif_details': vifDetails(port),
    'binding:profile': {},
  };
  return {
    ...standardView(port),
    network_id: port.network_id,
    status: port.status,
    admin_state_up: true,
    mac_address: port.mac_address,
    fixed_ips: port.addresses.map((row) => ({ subnet_id: row.subnet_id, ip_address: row.address })),
    device_id: port.device_id,
    device_owner: port.device_owner,
    port_security_enabled: false,
    security_groups: [],
    'binding:vnic_type': 'normal',
    ...(allows(caller, policy.port.readBinding) ? binding : {}),
  };
}
