import { messageOf, StartupError } from '../platform/index.ts';
import { type ApiCall, ComputeClient, type DrainOptions, drain, type Straggler } from '../portable/index.ts';
import { counted, printable } from './text.ts';

function labelOf({ name, id }: Pick<Straggler, 'id' | 'name'>): string {
  return name === undefined ? id : `${printable(name)} (${id})`;
}

function describeStraggler(straggler: Straggler): string {
  const lines = straggler.obstacle.split('\n').map((line) => `    ${printable(line)}`);
  return [`  ${labelOf(straggler)}`, ...lines].join('\n');
}

/** Prints each move. It throws, having said why, if anything is left on the host. */
export async function drainAloud(
  call: ApiCall,
  wishes: Pick<DrainOptions, 'host' | 'parallel' | 'liveOnly' | 'evacuate'>,
): Promise<void> {
  const { host } = wishes;
  const client = new ComputeClient(call);
  const service = await client.serviceOf(host);
  if (!service) throw new StartupError(`There is no host ${printable(host)}.`);

  const left = await drain(client, service, {
    ...wishes,
    evacuateOption: '--evacuate',
    messageOf,
    onDisabled: (servers) => console.log(`${host} is disabled, and has ${counted(servers, 'server')}.`),
    onDeparture(server, departure, { ended, total }) {
      const outcome = 'how' in departure ? departure.how : 'could not move';
      console.log(`[${ended}/${total}] ${labelOf(server)} ${outcome}`);
    },
  });
  if (left.length === 0) return console.log(`${host} is empty.`);
  console.log(`\nStill on ${host}:\n${left.map(describeStraggler).join('\n')}`);
  throw new StartupError(`${counted(left.length, 'server')} could not leave ${host}, which stays disabled.`);
}
