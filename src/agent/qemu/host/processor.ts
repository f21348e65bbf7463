import type { Account } from '../../accounts.ts';
import { AgentSetupError } from '../../driver.ts';
import { QEMU, run } from '../../programs.ts';
import { type Accelerator, PROCESSORS } from '../machine/command-line.ts';

/** A processor as a guest sees it. */
export interface Processor {
  readonly accelerator: Accelerator;
  readonly vendor: string;
  /** By QEMU's names. */
  readonly features: readonly string[];
}

/** Asks QEMU what it gives to a guest on this host. */
export async function inspectProcessor(accelerator: Accelerator, account: Account): Promise<Processor> {
  const model = { name: PROCESSORS[accelerator].model };
  const commands = [
    { execute: 'qmp_capabilities' },
    { execute: 'query-cpu-model-expansion', arguments: { type: 'static', model }, id: 'model' },
    { execute: 'quit' },
  ];
  const input = commands.map((command) => `${JSON.stringify(command)}\n`).join('');
  const machine = ['-nodefaults', '-no-user-config', '-display', 'none', '-machine', 'none'];
  const output = await run(QEMU, [...machine, '-accel', accelerator, '-qmp', 'stdio'], { account, input });
  const replies = output.trim().split('\n');
  const reply = replies.map((line) => JSON.parse(line)).find(({ id }) => id === 'model');
  const properties: Record<string, unknown> | undefined = reply?.return?.model.props;
  if (!properties) throw new AgentSetupError(`${QEMU} does not tell the features of its processor.`);
  const features = Object.keys(properties).filter((name) => properties[name] === true);
  return { accelerator, vendor: String(properties.vendor), features: features.sort() };
}

/** What the host must hide to stand in for the processor that a guest booted with. Throws if it cannot. */
export function featuresToHide(host: Processor, guest: Processor): string[] {
  if (host.accelerator !== guest.accelerator || host.vendor !== guest.vendor) {
    const [needed, present] = [guest, host].map(
      ({ vendor, accelerator }) => `${vendor} under ${accelerator}`,
    );
    throw new Error(`The guest's processor is ${needed}, but this host's is ${present}.`);
  }
  const missing = guest.features.filter((feature) => !host.features.includes(feature));
  if (missing.length > 0) throw new Error(`This host's processor lacks ${missing.join(', ')}.`);
  return host.features.filter((feature) => !guest.features.includes(feature));
}
