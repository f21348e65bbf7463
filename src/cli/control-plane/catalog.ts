/** The APIs that `--services` chooses from, as the catalog lists them. */
export const CATALOG = [
  { type: 'identity', name: 'keystone', path: '/identity' },
  { type: 'placement', name: 'placement', path: '/placement' },
  { type: 'image', name: 'glance', path: '/image' },
  { type: 'network', name: 'neutron', path: '/networking' },
  { type: 'compute', name: 'nova', path: '/compute/v2.1' },
  { type: 'baremetal', name: 'ironic', path: '/baremetal' },
  { type: 'reservation', name: 'blazar', path: '/reservation/v1' },
] as const;

export type ServiceName = (typeof CATALOG)[number]['type'];

export const SERVICE_NAMES: readonly ServiceName[] = CATALOG.map((service) => service.type);
