import { pciIdsOf } from '../../fleet/index.ts';
import { policy } from '../../identity/index.ts';
import { optional, Reply, type Route, route, strict, Type } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { needsCleaning } from './device.ts';
import { cleanDevice, type ListedDevice, listDevices, releaseDevice } from './devices.ts';

const PATH = '/berth/v1/devices';

function stateOf(device: ListedDevice): string {
  if (device.held) return 'in-use';
  if (device.cleaning?.failure === null) return 'cleaning';
  if (needsCleaning(device)) return 'needs-cleaning';
  if (device.reserved) return 'reserved';
  return device.present ? 'available' : 'unavailable';
}

function deviceView(device: ListedDevice): object {
  const { holder } = device;
  const { vendorId, productId } = pciIdsOf(device.resourceClass);
  return {
    host: device.host.name,
    address: device.address,
    vendor_id: vendorId,
    product_id: productId,
    resource_provider_uuid: device.providerId,
    resource_class: device.resourceClass,
    one_time_use: device.oneTimeUse,
    cleanable: device.cleanable,
    missing: !device.present,
    state: stateOf(device),
    holder: holder
      ? { consumer_uuid: holder.consumerId, type: holder.type, server_id: holder.serverId ?? null }
      : null,
    needs_cleaning: needsCleaning(device),
    cleaning_failure: device.cleaning?.failure ?? null,
  };
}

export function deviceRoutes(compute: Compute): Route[] {
  return [
    route({
      method: 'GET',
      path: PATH,
      access: policy.device.read,
      query: strict({ host: optional(Type.String()) }),
      handle: async ({ query }) => ({ devices: (await listDevices(compute, query.host)).map(deviceView) }),
    }),
    route({
      method: 'POST',
      path: `${PATH}/:host/:address/release`,
      access: policy.device.release,
      handle: ({ params }) => releaseDevice(compute, params),
    }),
    route({
      method: 'POST',
      path: `${PATH}/:host/:address/clean`,
      access: policy.device.release,
      async handle({ params }) {
        await cleanDevice(compute, params);
        return new Reply({ status: 202 });
      },
    }),
  ];
}
