import type { BootImages } from '../image/index.ts';
import type { Network } from '../network/index.ts';
import type { Placement } from '../placement/index.ts';
import { type Api, conflict, type Platform, type Route, type SocketRoute } from '../platform/index.ts';
import { allocationWorkflow } from './allocations/matching.ts';
import { baremetalApi } from './api/index.ts';
import { NodeConsoles } from './console/node-consoles.ts';
import { consoleRoutes, consoleSocket } from './console/routes.ts';
import type { Baremetal, BaremetalSettings } from './context.ts';
import { Hardware } from './hardware.ts';
import { createNodeNetworks } from './networking/node-networks.ts';
import { newcomerRoute } from './networking/routes.ts';
import { Nodes } from './nodes/nodes.ts';
import { findNodeBy } from './nodes/store.ts';
import { powerWorkflow } from './power/power.ts';
import { PowerSwitch } from './power/switching.ts';
import { PowerWatch } from './power/watch.ts';
import { provisionWorkflow } from './provision/job.ts';
import { rackRoutes } from './rack/routes.ts';
import { createRamdisks, type Ramdisks } from './ramdisk/index.ts';
import { SimulatedRack } from './simulated/rack.ts';
import { simulatedNodeRoutes } from './simulated/routes.ts';

export type { ReservationNamed } from './allocations/reserved.ts';
export type { Baremetal, BaremetalSettings } from './context.ts';
export { bootModeOf, capabilitiesOf } from './nodes/boot-mode.ts';
export { countNodes } from './nodes/census.ts';
export { resourceClassOf } from './nodes/ledger.ts';
export { type Deployment, type Json, labelOf, type Node } from './nodes/node.ts';
export type { NodeChanged } from './nodes/nodes.ts';
export { isBusy, whyNotReady } from './nodes/standing.ts';
export { allNodes, findNode, nodesById } from './nodes/store.ts';
export { beginPowerChange, type PowerOrder, type PowerTarget } from './power/power.ts';
export { beginDeploy, planDeploy } from './provision/deploy.ts';
export { hasFailedTeardown, retryTeardown, takeBack } from './provision/take-back.ts';
export { beginTeardown, checkVerb } from './provision/verbs.ts';
export * from './rack/wire.ts';
export { RAMDISK_PATHS } from './ramdisk/addresses.ts';
export { GPU_VENDORS } from './ramdisk/inventory.ts';
export { kernelParametersOf } from './ramdisk/ipxe.ts';
export { baremetalMigrations } from './schema.ts';
export type { SimulatedRack } from './simulated/rack.ts';

export interface BaremetalParts extends Platform {
  readonly settings: BaremetalSettings;
  readonly placement: Placement;
  readonly images: BootImages;
}

export interface BaremetalModule {
  readonly bm: Baremetal;
  readonly api: Api;
  /** Berth's own routes, with their whole paths. */
  readonly routes: readonly Route[];
  readonly sockets: readonly SocketRoute[];
  readonly simulatedRack: SimulatedRack;
  start(): Promise<void>;
  stop(): Promise<void>;
}

export function createBaremetal(parts: BaremetalParts, network: Network): BaremetalModule {
  const { operations, placement } = parts;
  const nodes = new Nodes(parts, placement);
  const simulatedRack = new SimulatedRack(parts, nodes);
  const hardware = new Hardware(nodes.secrets, simulatedRack, () => ramdisks.ramdisk, parts.replica);
  const powerSwitch = new PowerSwitch(parts.clock, hardware);
  const consoles = new NodeConsoles(parts, nodes, hardware);
  const networks = createNodeNetworks({ ...parts, nodes }, network.nodePorts);
  const bm: Baremetal = { ...parts, nodes, hardware, powerSwitch, consoles, networks };
  const ramdisks: Ramdisks = createRamdisks(bm);
  const watch = new PowerWatch(bm);

  operations.register(allocationWorkflow(bm));
  operations.register(powerWorkflow(bm));
  operations.register(provisionWorkflow(bm));
  placement.providers.apiWriting.register(async (tx, id) => {
    if (!(await findNodeBy(tx, 'id', id))) return;
    throw conflict(`Resource provider ${id} is a bare-metal node. Its inventory and traits follow the node.`);
  });

  return {
    bm,
    api: baremetalApi(bm, [...consoleRoutes(bm), ...ramdisks.apiRoutes]),
    routes: [
      newcomerRoute(bm, network.nodePorts),
      ...simulatedNodeRoutes(bm, simulatedRack),
      ...rackRoutes(bm),
      ...ramdisks.routes,
    ],
    sockets: [consoleSocket(bm)],
    simulatedRack,
    async start() {
      watch.start();
    },
    async stop() {
      await watch.stop();
      await consoles.stop();
    },
  };
}
