import { SIMULATED_HOST } from '../../src/agent/index.ts';
import {
  applyNetworkUpdate,
  channelPair,
  emptyNetworkState,
  PROTOCOL_VERSION,
} from '../../src/protocol/index.ts';

/** What a host reports of its networks. `bridge` and `ovs` list the physical networks of each fabric. */
export function reach({
  physical,
  bridge = [],
  ovs,
  overlay = 'shared',
  tunnelAddress,
  gateway = false,
} = {}) {
  const fabric = (kind, names, segmentTypes) => {
    return { kind, mappings: Object.fromEntries(names.map((name) => [name, `br-${name}`])), segmentTypes };
  };
  const fabrics = [fabric('bridge', bridge, ['flat', 'vlan', 'vxlan'])];
  if (ovs) fabrics.push(fabric('ovs', ovs, ['flat', 'vlan']));
  const dataPlane = { fabrics, gateway, ...(tunnelAddress ? { tunnelAddress } : {}) };
  return { physical: physical ?? [...bridge, ...(ovs ?? [])], overlay, dataPlane };
}

/**
 * Speaks for a real host over the agent protocol. `state` is what the control plane has sent it, `updates` how it
 * came, and `report` says what it has wired.
 */
export async function connectAgent({ db }, fleet, name, networks, ports = []) {
  const report = { ...SIMULATED_HOST, networks };
  const enrolment = { name, report, address: '127.0.0.1', secretHash: `secret of ${name}` };
  const host = await db.write((tx) => fleet.hosts.enrol(tx, enrolment));
  const [agentEnd, controlEnd] = channelPair();
  const agent = {
    state: emptyNetworkState(),
    updates: [],
    report: (...reports) => agentEnd.send({ type: 'wiring', ports: reports }),
    disconnect: () => agentEnd.close(),
  };
  fleet.agents.accept(host.id, controlEnd, '127.0.0.1');
  await new Promise((welcomed, refused) => {
    agentEnd.listen({
      message(message) {
        if (message.type === 'welcome') welcomed();
        if (message.type !== 'network') return;
        agent.updates.push(message);
        applyNetworkUpdate(agent.state, message);
      },
      closed: () => refused(new Error(`The control plane hung up on ${name}.`)),
    });
    agentEnd.send({ type: 'hello', protocol: PROTOCOL_VERSION, host: report, guests: [], ports });
  });
  return agent;
}
