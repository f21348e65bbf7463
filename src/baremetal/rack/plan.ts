import { conflict } from '../../platform/index.ts';
import { differing } from '../changes.ts';
import type { Baremetal } from '../context.ts';
import { capabilitiesOf, capabilitiesText } from '../nodes/boot-mode.ts';
import type { NodeFields } from '../nodes/fields.ts';
import { INTERFACE_KINDS } from '../nodes/hardware-types.ts';
import { resourceClassOf } from '../nodes/ledger.ts';
import type { Json, Node } from '../nodes/node.ts';
import { isBusy } from '../nodes/standing.ts';
import type { Port } from '../ports/store.ts';
import { OCCUPIED_STATES } from '../provision/states.ts';
import { planDriverInfo } from './bmc-settings.ts';
import { describePortPlan, type PortPlan, planPorts } from './port-plan.ts';
import type { WantedNode } from './wire.ts';

const DEFAULT_DRIVER = 'ipmi';
const DEFAULT_CLASS = 'baremetal';
/** What an inspection finds. */
export const MEASURED = ['cpus', 'memory_mb', 'local_gb', 'cpu_arch'];
/** A rebuild reads these. */
const DEPLOY_PROPERTIES = ['capabilities', 'root_device'];
const LOGIN_KEY = /_(username|password|verify_ca|cipher_suite)$/;

interface Change {
  readonly what: string;
  /** It cannot reach a tenant. */
  readonly isHarmless: boolean;
}

/** What it takes to make one node as the file wants it. */
export interface NodePlan {
  readonly wanted: WantedNode;
  readonly before: Node | undefined;
  readonly fields: NodeFields & { readonly driver: string; readonly driver_info: Json };
  readonly ports: PortPlan;
  readonly changes: readonly Change[];
  readonly notes: readonly string[];
}

export function isInUse(node: Node): boolean {
  return node.instance_uuid !== null || OCCUPIED_STATES.has(node.provision_state);
}

/** The file's capabilities are laid over the node's. */
function capabilitiesFor({ properties = {}, boot_mode: mode }: WantedNode, stored: Json): string | undefined {
  const before = capabilitiesOf(stored);
  const change = differing(before, { ...capabilitiesOf(properties), ...(mode && { boot_mode: mode }) });
  return Object.keys(change).length === 0 ? undefined : capabilitiesText({ ...before, ...change });
}

/** Were a file to overrule an inspection, its second run would change the node. */
function planProperties(wanted: WantedNode, node: Node | undefined): { change: Json; overruled: string[] } {
  const stored = node?.properties ?? {};
  const all = differing(stored, { ...wanted.properties, capabilities: capabilitiesFor(wanted, stored) });
  const isMeasured =
    node !== undefined && node.inspection_finished_at !== null && node.driver !== 'fake-hardware';
  const overruled = MEASURED.filter((key) => isMeasured && key in all && key in stored);
  const change = Object.fromEntries(Object.entries(all).filter(([key]) => !overruled.includes(key)));
  return { change, overruled };
}

function planLabels(
  { resource_class: wantedClass, owner, traits }: WantedNode,
  node: Node | undefined,
): NodeFields {
  const storedClass = node?.resource_class;
  const isSameClass =
    wantedClass && storedClass && resourceClassOf(wantedClass) === resourceClassOf(storedClass);
  const labels = {
    resource_class: isSameClass ? undefined : (wantedClass ?? (node ? undefined : DEFAULT_CLASS)),
    owner,
    traits: traits?.toSorted(),
  };
  return differing({ ...node, traits: node?.traits.toSorted() }, labels) as NodeFields;
}

function planInterfaces({ nics = [] }: WantedNode, driver: string, node: Node | undefined): NodeFields {
  const isCabled = nics.some((nic) => nic.switch !== undefined) || node?.interfaces.network === 'neutron';
  const network = isCabled ? 'neutron' : undefined;
  if (node && node.driver !== driver) {
    const defaults = Object.fromEntries(INTERFACE_KINDS.map((kind) => [kind, null]));
    return { interfaces: { ...defaults, network: network ?? null } };
  }
  return network && network !== node?.interfaces.network ? { interfaces: { network } } : {};
}

function refuseIfDisturbing(node: Node, changes: readonly Change[]): void {
  const disturbing = changes.filter(({ isHarmless }) => !isHarmless).map(({ what }) => what);
  if (isInUse(node) && disturbing.length > 0) {
    throw conflict(`The node is in use, so this cannot change: ${disturbing.join(', ')}.`);
  }
  if (isBusy(node) && changes.length > 0) {
    const work = node.target_power_state === null ? node.provision_state : 'a change of power';
    throw conflict(`The node is busy (${work}). It can be changed once that has ended.`);
  }
}

/** Changes nothing. Throws if the change would reach a tenant, or work that is under way. */
export function planNode(
  bm: Baremetal,
  wanted: WantedNode,
  before: Node | undefined,
  stored: readonly Port[],
): NodePlan {
  const driver = wanted.driver ?? before?.driver ?? (wanted.partial ? 'fake-hardware' : DEFAULT_DRIVER);
  const bmc = planDriverInfo(bm, driver, wanted.bmc ?? {}, before);
  const properties = planProperties(wanted, before);
  const labels = { ...planLabels(wanted, before), ...planInterfaces(wanted, driver, before) };
  const ports = planPorts(wanted.nics ?? [], stored);

  const makeUp = [
    ...(driver === before?.driver ? [] : ['driver']),
    ...Object.keys(labels),
    ...describePortPlan(ports),
  ];
  const changes = [
    ...makeUp.map((what) => ({ what, isHarmless: false })),
    ...bmc.changed.map((what) => ({ what, isHarmless: LOGIN_KEY.test(what) })),
    ...Object.keys(properties.change).map((what) => ({
      what,
      isHarmless: !DEPLOY_PROPERTIES.includes(what),
    })),
  ];
  if (before) refuseIfDisturbing(before, changes);

  const fields = {
    ...labels,
    driver,
    driver_info: bmc.info,
    properties: { ...before?.properties, ...properties.change },
  };
  const { overruled } = properties;
  const notes = overruled.length > 0 ? [`keeps the ${overruled.join(', ')} that inspection found`] : [];
  return { wanted, before, fields, ports, changes: before ? changes : [], notes };
}
