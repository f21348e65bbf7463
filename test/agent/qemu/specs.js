import { createHash, randomBytes, randomUUID } from 'node:crypto';

export function imageOf(bytes, format = 'raw', id = randomUUID()) {
  return { id, format, sizeBytes: bytes.length, sha512: createHash('sha512').update(bytes).digest('hex') };
}

export function addressOf(address, overrides = {}) {
  const ipVersion = address.includes(':') ? 6 : 4;
  const prefixLength = ipVersion === 6 ? 64 : 24;
  const subnetId = randomUUID();
  return {
    subnetId,
    ipVersion,
    address,
    prefixLength,
    gateway: null,
    dnsServers: [],
    routes: [],
    ...overrides,
  };
}

export function nicOf(addresses, overrides = {}) {
  return {
    portId: randomUUID(),
    networkId: randomUUID(),
    macAddress: `fa:16:3e${randomBytes(3).toString('hex').replace(/../g, ':$&')}`,
    mtu: 1500,
    segment: { type: 'flat', physicalNetwork: 'physnet1' },
    addresses,
    ...overrides,
  };
}

export function specOf(overrides = {}) {
  return {
    id: randomUUID(),
    name: 'web',
    hostname: 'web',
    projectId: 'project',
    availabilityZone: 'nova',
    launchIndex: 0,
    vcpus: 1,
    memoryMb: 128,
    rootDiskGb: 0,
    ephemeralDiskGb: 0,
    swapMb: 0,
    image: imageOf(Buffer.alloc(0)),
    nics: [],
    keys: [],
    metadata: {},
    userData: null,
    adminPassword: null,
    ...overrides,
  };
}
