import { runProgram } from '../../../platform/index.ts';
import type { TextRule } from '../entry.ts';
import {
  type AccessChange,
  type Allowed,
  type DriverFactory,
  type PortChange,
  removesAll,
  SwitchRefusal,
} from './driver.ts';
import { readTimeout } from './timeout.ts';

/** An empty `trunks` lets every VLAN through. This reserved id, which no network has, keeps a list from that. */
const NO_VLAN = 4095;

const DATABASE: TextRule = {
  pattern: '^(unix:/[^,\\x00-\\x1f]+|tcp:([\\d.]+|\\[[\\da-fA-F:]+\\]):\\d{1,5})$',
  description: 'unix:/PATH or tcp:IP:PORT',
};

/** OVSDB writes a set of one as that one value. */
type Column<Value> = Value | ['set', Value[]];
type PortRow = [name: string, mode: Column<string>, tag: Column<number>, trunks: Column<number>];

function valuesOf<Value>(column: Column<Value>): Value[] {
  return Array.isArray(column) ? column[1] : [column];
}

function modeOf([, mode, tag]: PortRow): string {
  return valuesOf(mode)[0] ?? (valuesOf(tag).length > 0 ? 'access' : 'trunk');
}

/** A port is closed while it is a trunk of no VLAN. Nodes on one spare access VLAN could reach each other. */
function accessVlanOf(row: PortRow): number | null {
  const [name, , tag, trunks] = row;
  const [vlan] = valuesOf(tag);
  if (modeOf(row) === 'access' && vlan) return vlan;
  if (modeOf(row) === 'trunk' && valuesOf(trunks).join() === String(NO_VLAN)) return null;
  throw new SwitchRefusal(
    `${name} is no access port; if a node is cabled to it, set trunks=${NO_VLAN} on it`,
  );
}

function accessCommandsFor({ port, vlan }: AccessChange): string[] {
  const closed = ['vlan_mode=trunk', 'tag=[]', `trunks=${NO_VLAN}`];
  return [
    '--',
    'set',
    'Port',
    port,
    ...(vlan === null ? closed : ['vlan_mode=access', `tag=${vlan}`, 'trunks=[]']),
  ];
}

function allowedBy(row: PortRow): Allowed {
  const [name, , , trunks] = row;
  const mode = modeOf(row);
  if (mode === 'access' || mode === 'dot1q-tunnel') {
    throw new SwitchRefusal(`${name} is in ${mode} mode, and not a trunk`);
  }
  return valuesOf(trunks).length === 0 ? 'all' : new Set(valuesOf(trunks));
}

function commandsFor(change: PortChange): string[] {
  const { port, from, remove } = change;
  const add = change.add.length === 0 && removesAll(change) ? [NO_VLAN] : change.add;
  const edit = (verb: string, vlans: readonly number[]): string[] => {
    return vlans.length > 0 ? ['--', verb, 'Port', port, 'trunks', vlans.join(',')] : [];
  };
  // If the operator has changed the list since it was read, nothing is written.
  const guard = ['--', 'wait-until', 'Port', port, `trunks=[${[...from].join(',')}]`];
  return [...guard, ...edit('add', add), ...edit('remove', remove)];
}

/** Open vSwitch as the switch. A batch of changes is one transaction of its database. */
export const ovs: DriverFactory = (settings) => {
  const fields = settings.fields(['driver', 'database', 'timeout-seconds']);
  const database = fields.database.text(DATABASE);
  const timeoutSeconds = readTimeout(fields['timeout-seconds']);

  async function vsctl(args: readonly string[], signal: AbortSignal): Promise<string> {
    // Its own timeout ends it if Berth is killed first.
    const options = [`--db=${database}`, `--timeout=${timeoutSeconds + 1}`];
    const ending = await runProgram('ovs-vsctl', [...options, ...args], { timeoutSeconds, signal });
    if (ending.status === 0) return ending.stdout;
    const reason = ending.stderr.trim().split('\n').at(-1) || `ovs-vsctl ended with status ${ending.status}`;
    throw reason.includes('database connection failed') ? new Error(reason) : new SwitchRefusal(reason);
  }

  async function list(ports: readonly string[], signal: AbortSignal): Promise<PortRow[]> {
    const query = ['--format=json', '--columns=name,vlan_mode,tag,trunks', 'list', 'Port', ...ports];
    return JSON.parse(await vsctl(query, signal)).data;
  }

  return {
    endpoint: database,
    access: {
      async read(ports, signal) {
        return new Map((await list(ports, signal)).map((row) => [row[0], accessVlanOf(row)]));
      },
      async change(changes, signal) {
        await vsctl(changes.flatMap(accessCommandsFor), signal);
      },
    },
    async read(ports, signal) {
      return new Map((await list(ports, signal)).map((row) => [row[0], allowedBy(row)]));
    },
    async change(changes, signal) {
      await vsctl(changes.flatMap(commandsFor), signal);
    },
  };
};
