import { policy } from '../../identity/index.ts';
import { notFound, optional, type Route, route, strict, Type } from '../../platform/index.ts';
import { BMC_DRIVERS } from '../bmc/index.ts';
import { type DriverName, HARDWARE_TYPES, INTERFACE_KINDS } from '../nodes/hardware-types.ts';
import { CONDUCTOR } from './conductor.ts';
import { INTERFACES_SINCE } from './node-view.ts';
import type { Request } from './resource.ts';
import { existsIn, refuseAhead } from './versions.ts';
import { linksTo, readFlag } from './wire.ts';

export const DRIVER_NAMES = Object.keys(HARDWARE_TYPES) as DriverName[];

const READ = { method: 'GET', access: policy.nodeDriver.read } as const;

const RAMDISK_PROPERTIES = {
  kernel_append_params: "The ramdisk's kernel parameters, with %default% for those of the site. Optional.",
};

/** The keys of `driver_info`. A fake node takes those of any real one, so that an enrolment can be rehearsed. */
function propertiesOf(driver: DriverName): Readonly<Record<string, string>> {
  if (driver === 'simulated') return {};
  if (driver !== 'fake-hardware') return { ...BMC_DRIVERS[driver].properties, ...RAMDISK_PROPERTIES };
  const keys = Object.values(BMC_DRIVERS).flatMap(({ properties }) => Object.keys(properties));
  return Object.fromEntries(keys.map((key) => [key, 'Stored, and never used. Optional.']));
}

export function driverNamed(name: string): DriverName {
  const driver = DRIVER_NAMES.find((known) => known === name);
  if (!driver) throw notFound(`Berth has no driver '${name}'.`);
  return driver;
}

function interfacesView({ version }: Request, driver: DriverName): object {
  const kinds = INTERFACE_KINDS.filter((kind) => existsIn(version, INTERFACES_SINCE, kind));
  const entries = kinds.flatMap((kind) => [
    [`default_${kind}_interface`, HARDWARE_TYPES[driver][kind][0]],
    [`enabled_${kind}_interfaces`, HARDWARE_TYPES[driver][kind]],
  ]);
  return Object.fromEntries(entries);
}

function driverView(request: Request, driver: DriverName, inDetail: boolean): object {
  const { version } = request;
  return {
    name: driver,
    hosts: [CONDUCTOR],
    links: linksTo(request, `drivers/${driver}`),
    ...(version.atLeast('1.14') && { properties: linksTo(request, `drivers/${driver}/properties`) }),
    ...(version.atLeast('1.30') && { type: 'dynamic', ...(inDetail && interfacesView(request, driver)) }),
  };
}

export const driverRoutes: Route[] = [
  route({
    ...READ,
    path: '/v1/drivers',
    query: strict({ type: optional(Type.Enum(['classic', 'dynamic'])), detail: optional(Type.String()) }),
    async handle(request) {
      const { query, version } = request;
      refuseAhead(version, { type: '1.30', detail: '1.30' }, Object.keys(query));
      const inDetail = readFlag('detail', query.detail) ?? false;
      const drivers = query.type === 'classic' ? [] : DRIVER_NAMES;
      return { drivers: drivers.map((driver) => driverView(request, driver, inDetail)) };
    },
  }),
  route({
    ...READ,
    path: '/v1/drivers/:id',
    handle: async (request) => driverView(request, driverNamed(request.params.id), true),
  }),
  route({
    ...READ,
    path: '/v1/drivers/:id/properties',
    handle: async ({ params }) => propertiesOf(driverNamed(params.id)),
  }),
];
