import { nullable, Type } from '../platform/index.ts';
import { printable, table } from './text.ts';

const DEVICE = Type.Object({
  host: Type.String(),
  address: Type.String(),
  vendor_id: Type.String(),
  product_id: Type.String(),
  one_time_use: Type.Boolean(),
  missing: Type.Boolean(),
  state: Type.String(),
  holder: nullable(
    Type.Object({
      consumer_uuid: Type.String(),
      type: nullable(Type.String()),
      server_id: nullable(Type.String()),
    }),
  ),
  needs_cleaning: Type.Boolean(),
  cleaning_failure: nullable(Type.String()),
});

export const deviceListSchema = Type.Object({ devices: Type.Array(DEVICE) });

type Device = Type.Static<typeof DEVICE>;

function describeHolder({ holder }: Device): string {
  if (!holder) return '';
  if (holder.server_id === null) return `consumer ${holder.consumer_uuid}`;
  const server = `server ${holder.server_id}`;
  return holder.server_id === holder.consumer_uuid ? server : `${holder.type?.toLowerCase()} of ${server}`;
}

export function describeDevices(devices: readonly Device[]): string {
  const rows = devices.map((device) => [
    device.host,
    device.address,
    `${device.vendor_id}:${device.product_id}`,
    device.one_time_use ? 'one-time' : 'reusable',
    device.missing ? `${device.state}, missing` : device.state,
    describeHolder(device),
  ]);
  const failures = devices
    .filter((device) => device.cleaning_failure !== null)
    .map(({ host, address, cleaning_failure: failure }) =>
      printable(`Cleaning ${address} of ${host} failed: ${failure}`),
    );
  const lines = table(['Host', 'Address', 'Ids', 'Use', 'State', 'Holder'], rows);
  return [...lines, ...(failures.length > 0 ? ['', ...failures] : [])].join('\n');
}
