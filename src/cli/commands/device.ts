import { Command } from 'commander';
import { StartupError } from '../../platform/index.ts';
import { addExamples } from '../examples.ts';
import { addLoginOptions, logIn } from '../login.ts';
import { pciAddressIn } from '../pci.ts';

const PATH = '/berth/v1/devices';

interface ListFlags {
  readonly host?: string;
  readonly needsCleaning?: boolean;
  readonly json?: boolean;
}

async function list(command: Command, { host, needsCleaning, json }: ListFlags): Promise<void> {
  const { expectShape } = await import('../client/reply-shape.ts');
  const { describeDevices, deviceListSchema } = await import('../device-list.ts');
  const call = await logIn(command);
  const query = host === undefined ? '' : `?${new URLSearchParams({ host })}`;
  const all = expectShape(deviceListSchema, await call('GET', PATH + query), `GET ${PATH}`).devices;
  const devices = needsCleaning ? all.filter((device) => device.needs_cleaning) : all;
  if (json) console.log(JSON.stringify({ devices }, null, 2));
  else if (devices.length > 0) console.log(describeDevices(devices));
  else console.log(needsCleaning ? 'No device needs cleaning.' : 'There are no devices.');
}

function subcommand(name: string, description: string): Command {
  return addLoginOptions(new Command(name).description(description));
}

/** `report` is what is printed before the device's name once the request is accepted. */
function actionCommand(action: string, description: string, report: string): Command {
  const command = subcommand(action, description)
    .argument('<host>', "the host's name")
    .argument('<address>', 'the PCI address, such as 0000:3b:00.0');
  addExamples(command, [`berth device ${action} rack1 0000:3b:00.0`]);
  return command.action(async (host: string, text: string) => {
    const address = pciAddressIn(text);
    if (address === undefined) throw new StartupError(`'${text}' is not a PCI address such as 0000:3b:00.0.`);
    const call = await logIn(command);
    await call('POST', `${PATH}/${encodeURIComponent(host)}/${address}/${action}`);
    console.log(`${report} ${address} of ${host}.`);
  });
}

export function deviceCommand(): Command {
  const listing = subcommand('list', 'show every PCI device, who holds it, and whether it needs cleaning')
    .option('--host <NAME>', "only this host's")
    .option('--needs-cleaning', 'only those that wait to be cleaned')
    .option('--json', 'print the answer as JSON');
  addExamples(listing, ['berth device list --host rack1 --needs-cleaning']);
  return new Command('device')
    .description('list, clean and release the PCI devices of hosts')
    .addCommand(listing.action((flags: ListFlags) => list(listing, flags)))
    .addCommand(actionCommand('release', 'declare a device clean, so that it can be used again', 'Released'))
    .addCommand(actionCommand('clean', "run the host's cleaning command again", 'Asked for the cleaning of'));
}
