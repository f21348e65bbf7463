import { differing } from '../changes.ts';
import type { NewPort, PortFields } from '../ports/ports.ts';
import type { Port } from '../ports/store.ts';
import type { WantedNic } from './wire.ts';

/** In a port's `extra`. A file takes away only what a file has added, and not what inspection or an operator did. */
const MARK = 'from_rack_file';

export interface PortPlan {
  readonly added: readonly NewPort[];
  readonly edited: readonly { readonly port: Port; readonly change: PortFields }[];
  readonly removed: readonly Port[];
}

function cablingOf(nic: WantedNic, port: Port | undefined): PortFields {
  const link = { switch_info: nic.switch, port_id: nic.port };
  const isNewLink = Object.keys(differing(port?.local_link_connection ?? {}, link)).length > 0;
  return {
    ...(nic.network !== undefined &&
      nic.network !== port?.physical_network && { physical_network: nic.network }),
    ...(isNewLink && { local_link_connection: link }),
  };
}

export function planPorts(nics: readonly WantedNic[], stored: readonly Port[]): PortPlan {
  const added: NewPort[] = [];
  const edited: { port: Port; change: PortFields }[] = [];
  for (const nic of nics) {
    const port = stored.find(({ address }) => address === nic.mac);
    const change = cablingOf(nic, port);
    if (!port) added.push({ ...change, address: nic.mac, extra: { [MARK]: true } });
    else if (Object.keys(change).length > 0) edited.push({ port, change });
  }
  const isDropped = ({ address, extra }: Port): boolean =>
    extra[MARK] === true && !nics.some(({ mac }) => mac === address);
  return { added, edited, removed: nics.length > 0 ? stored.filter(isDropped) : [] };
}

export function describePortPlan({ added, edited, removed }: PortPlan): string[] {
  return [
    ...added.map(({ address }) => `new port ${address}`),
    ...edited.map(({ port }) => `cabling of ${port.address}`),
    ...removed.map(({ address }) => `dropped port ${address}`),
  ];
}
