import { messageOf, readYaml, StartupError } from '../../platform/index.ts';
import { HOST_NAME, PHYSICAL_NETWORK } from '../../protocol/index.ts';
import type { SwitchDriver } from './drivers/driver.ts';
import { DRIVERS } from './drivers/index.ts';
import { Entry, type TextRule } from './entry.ts';

/** Joins a host, for one physical network, to a port of a switch. */
export interface Cable {
  readonly host: string;
  readonly physicalNetwork: string;
  readonly switchName: string;
  readonly port: string;
}

/** The switches by name, and which of their ports each host is cabled to. */
export interface SwitchPlan {
  readonly switches: ReadonlyMap<string, SwitchDriver>;
  readonly cables: readonly Cable[];
}

const HOST = HOST_NAME as unknown as TextRule;
const NAME = PHYSICAL_NETWORK as unknown as TextRule;

/** It reaches a switch's command line, where a space, a comma or a quote could mean more than one port. */
export const PORT: TextRule = {
  pattern: '^[A-Za-z0-9][A-Za-z0-9._/:-]{0,63}$',
  description: 'a port name (letters, digits and . _ / : -)',
};

function readSwitches(section: Entry): Map<string, SwitchDriver> {
  const switches = new Map<string, SwitchDriver>();
  for (const [name, settings] of section.named(NAME)) {
    const driver = settings.get('driver').choice(DRIVERS)(settings);
    const [twin] = [...switches].find(([, other]) => other.endpoint === driver.endpoint) ?? [];
    if (twin !== undefined) throw settings.fault(`is at ${driver.endpoint}, as ${twin} is`);
    switches.set(name, driver);
  }
  return switches;
}

function readCables(section: Entry, switches: SwitchPlan['switches']): Cable[] {
  const choices = new Map([...switches.keys()].map((name) => [name, name]));
  const cables = new Map<string, Cable>();
  for (const [host, networks] of section.named(HOST)) {
    for (const [physicalNetwork, entry] of networks.named(NAME)) {
      const fields = entry.fields(['switch', 'port']);
      const [switchName, port] = [fields.switch.choice(choices), fields.port.text(PORT)];
      if (switches.get(switchName)?.isOnlyForNodes) throw fields.switch.fault('has no commands for trunks');
      const key = `${port} of ${switchName}`;
      const twin = cables.get(key);
      if (twin) throw entry.fault(`has port ${key}, as hosts.${twin.host}.${twin.physicalNetwork} has`);
      cables.set(key, { host, physicalNetwork, switchName, port });
    }
  }
  return [...cables.values()];
}

/** Reads an operator's YAML or JSON file. An error names the file, the place in it and the cause. */
export async function readSwitchPlan(file: string): Promise<SwitchPlan> {
  try {
    const sections = new Entry(await readYaml(file), file).fields(['switches', 'hosts']);
    const switches = readSwitches(sections.switches);
    return { switches, cables: sections.hosts.isMissing ? [] : readCables(sections.hosts, switches) };
  } catch (error) {
    throw new StartupError(`Cannot use the switch plan ${file}: ${messageOf(error)}`);
  }
}
