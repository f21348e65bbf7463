import { isIP } from 'node:net';
import { policy } from '../../identity/index.ts';
import type { NicRequest, ServerPort } from '../../network/index.ts';
import {
  badRequest,
  invalidField,
  type Microversion,
  optional,
  type Route,
  route,
  strict,
  Type,
  unsupportedField,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { attachInterface, detachInterface, listInterfaces, requirePort } from '../lifecycle/interfaces.ts';

const PATH = '/v2.1/servers/:id/os-interface';
const UUID = Type.String({ format: 'uuid' });

const ATTACHMENT = strict({
  net_id: optional(UUID),
  port_id: optional(UUID),
  fixed_ips: optional(Type.Array(strict({ ip_address: Type.String() }), { minItems: 1, maxItems: 1 })),
  tag: unsupportedField('device tags', [], { since: '2.49' }),
});

function parseNic(wire: Type.Static<typeof ATTACHMENT>): NicRequest | 'auto' {
  const { net_id: networkId, port_id: portId } = wire;
  const fixedIp = wire.fixed_ips?.[0]?.ip_address;
  if (networkId && portId) throw badRequest('Must not input both network_id and port_id');
  if (fixedIp !== undefined && !networkId) throw badRequest('Must input network_id when request IP address');
  if (fixedIp !== undefined && isIP(fixedIp) === 0)
    throw invalidField('ip_address', `'${fixedIp}' is not an IP address`);
  if (portId) return { portId };
  return networkId ? { networkId, fixedIp } : 'auto';
}

function interfaceView(port: ServerPort, version: Microversion): object {
  return {
    net_id: port.networkId,
    port_id: port.id,
    mac_addr: port.macAddress,
    port_state: port.status,
    fixed_ips: port.fixedIps.map(({ subnetId, address }) => ({ subnet_id: subnetId, ip_address: address })),
    ...(version.atLeast('2.70') && { tag: null }),
  };
}

export function interfaceRoutes(compute: Compute): Route[] {
  return [
    route({
      method: 'GET',
      path: PATH,
      access: policy.server.read,
      async handle({ caller, params, version }) {
        const ports = await listInterfaces(compute, caller, params.id);
        return { interfaceAttachments: ports.map((port) => interfaceView(port, version)) };
      },
    }),
    route({
      method: 'GET',
      path: `${PATH}/:portId`,
      access: policy.server.read,
      async handle({ caller, params: { id, portId }, version }) {
        const port = requirePort(await listInterfaces(compute, caller, id), id, portId);
        return { interfaceAttachment: interfaceView(port, version) };
      },
    }),
    route({
      method: 'POST',
      path: PATH,
      access: policy.server.write,
      body: strict({ interfaceAttachment: optional(ATTACHMENT) }),
      async handle(request) {
        const nic = parseNic(request.body.interfaceAttachment ?? {});
        const port = await attachInterface(compute, request, request.params.id, nic);
        return { interfaceAttachment: interfaceView(port, request.version) };
      },
    }),
    route({
      method: 'DELETE',
      path: `${PATH}/:portId`,
      access: policy.server.write,
      status: 202,
      handle: (request) => detachInterface(compute, request, request.params.id, request.params.portId),
    }),
  ];
}
