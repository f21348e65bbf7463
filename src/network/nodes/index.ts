import type { Host } from '../../fleet/index.ts';
import type { NetworkContext } from '../context.ts';
import type { NodePorts } from '../node-ports.ts';
import { updatePorts } from '../ports/store.ts';
import type { Switches } from '../switches/index.ts';
import { fitGateways, gatewayObstacle, settleAllAnchors } from './anchors.ts';
import { endNetboot, findBootNetwork, keepAddress, startNetboot } from './netboot.ts';
import * as plugging from './plugging.ts';
import { Readiness } from './readiness.ts';
import { isBootAddress } from './store.ts';

function watch(net: NetworkContext, switches: Switches): Readiness {
  const readiness = new Readiness(net, switches);
  const { events } = net.fleet.agents;
  const onHost = ({ name, simulated }: Host): void => readiness.review({ hosts: simulated ? [] : [name] });
  events.on('connected', onHost);
  events.on('wiring', (ports) => readiness.review({ ports }));
  net.hooks.hostsChanged.register(async (tx, hosts) => {
    if (hosts.every((name) => net.fleet.directory.byName(name)?.simulated)) return;
    await settleAllAnchors(net, tx);
    tx.afterCommit(() => readiness.review({ hosts }));
  });
  net.hooks.accessChanged.register(async (tx, nodes) => tx.afterCommit(() => readiness.review({ nodes })));
  return readiness;
}

export function createNodePorts(
  net: NetworkContext,
  switches: Switches,
): NodePorts & { stop(): Promise<void> } {
  const readiness = watch(net, switches);
  return {
    portsOfServer: plugging.portsOfServer,
    freePort: plugging.freePort,
    canTakeMac: plugging.canTakeMac,
    canServe: (reader, port, nic) => plugging.canServe(net, reader, port, nic),
    plug: (tx, port, nic, zone) => plugging.plug(net, tx, port, nic, zone),
    hold: (tx, port, nodeId) => updatePorts(net, tx, [port.id], { node_id: nodeId }),
    unplugAll: async (tx, nodeId) => plugging.unplug(net, tx, await plugging.vifsOfNode(tx, nodeId)),
    unplug: (tx, nodeId, portId) => plugging.unplugOne(net, tx, nodeId, portId),
    segmentsOf: plugging.segmentsOf,
    async setLink(tx, nodeId, link) {
      const hasChanged = await plugging.setLink(net, tx, nodeId, link);
      if (hasChanged && link === 'cabled') tx.afterCommit(() => readiness.review({ nodes: [nodeId] }));
    },
    findBootNetwork,
    bootObstacle: (reader, networkId, segmentId) =>
      gatewayObstacle(net, reader, { networkId, segmentId, boots: true }),
    bootGateways: (reader, networkId, segmentId) =>
      fitGateways(net, reader, { networkId, segmentId, boots: true }),
    startNetboot: (tx, request) => startNetboot(net, tx, request),
    endNetboot: (tx, nodeId) => endNetboot(net, tx, nodeId),
    isBootAddress,
    keepAddress: (tx, address, mac) => keepAddress(net, tx, address, mac),
    switchPortObstacle: (reader, nodeId, port) => switches.access.obstacle(reader, nodeId, port),
    setSwitchPorts: (tx, nodeId, settings) => switches.access.set(tx, nodeId, settings),
    untilReady: (nodeId, signal) => readiness.until(nodeId, signal),
    stop: () => readiness.stop(),
  };
}
