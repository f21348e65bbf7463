import path from 'node:path';
import { StartupError, USUAL_TAKEOVER_MS } from '../platform/index.ts';
import { BAREMETAL_SETTINGS } from './baremetal-settings.ts';
import { COMPUTE_SETTINGS } from './compute-settings.ts';
import { isLoopback } from './control-plane/addresses.ts';
import { SERVICE_NAMES, type ServiceName } from './control-plane/catalog.ts';
import type { ControlPlaneOptions } from './control-plane/control-plane.ts';
import type { Auth } from './control-plane/modules.ts';
import { MOST_SIMULATED_DEVICES } from './control-plane/simulated-devices.ts';
import { LONGEST_DELAY_MS, type Simulate } from './control-plane/simulation.ts';
import { demoFleet } from './demo/fleet.ts';
import { EXPOSURE_SETTINGS, parseAddress } from './exposure-settings.ts';
import { NETWORK_SETTINGS } from './network-settings.ts';
import { RESERVATION_SETTINGS } from './reservation-settings.ts';
import { RETENTION_SETTINGS } from './retention-settings.ts';
import {
  commaList,
  httpUrl,
  LOG_LEVEL,
  nonEmpty,
  oneOf,
  onOrOff,
  type Settings,
  secondsAsMs,
} from './settings.ts';

const DEFAULT_LISTEN = { host: '127.0.0.1', port: 8770 };
const DEFAULT_DATA_DIR = '.berth';
const DEMO_SERVICES = ['identity', 'placement', 'image', 'network', 'compute'] as const;
const SIMULATE_LIMITS: Readonly<Record<string, number>> = {
  hosts: 100_000,
  nodes: 100_000,
  'delay-ms': LONGEST_DELAY_MS,
  devices: MOST_SIMULATED_DEVICES,
  'one-time-devices': MOST_SIMULATED_DEVICES,
};

function parseDatabase(text: string): string {
  // The text stays out of the message, because it may hold a password.
  if (!/^postgres(ql)?:\/\//.test(text)) throw new Error('it is not a postgres:// URL');
  return text;
}

function parseSimulate(text: string): Simulate {
  const counts = new Map<string, number>();
  for (const part of commaList(text)) {
    const [, key = '', digits] = /^([a-z-]+)=(\d+)$/.exec(part) ?? [];
    const limit = Object.hasOwn(SIMULATE_LIMITS, key) ? SIMULATE_LIMITS[key] : undefined;
    if (limit === undefined)
      throw new Error(`'${part}' is not hosts=N, nodes=M or delay-ms=D, nor devices=N or one-time-devices=N`);
    if (Number(digits) > limit) throw new Error(`${key} is at most ${limit}`);
    counts.set(key, Number(digits));
  }
  const fleet = {
    hosts: counts.get('hosts') ?? 0,
    nodes: counts.get('nodes') ?? 0,
    delayMs: counts.get('delay-ms') ?? 0,
  };
  if (!counts.has('devices') && !counts.has('one-time-devices')) return fleet;
  if (fleet.hosts === 0) throw new Error('devices need hosts=N');
  const devices = { reusable: counts.get('devices') ?? 0, oneTimeUse: counts.get('one-time-devices') ?? 0 };
  return { ...fleet, devices };
}

function parseAuth(text: string): Auth {
  if (text.startsWith('keystone=')) return { kind: 'keystone', url: httpUrl(text.slice('keystone='.length)) };
  if (text === 'builtin' || text === 'noauth') return { kind: text };
  throw new Error(`'${text}' is not builtin, noauth or keystone=URL`);
}

export const SERVE_SETTINGS = {
  listen: {
    placeholder: 'HOST:PORT',
    help: 'one port for every API (default: 127.0.0.1:8770)',
    parse: parseAddress,
  },
  'data-dir': {
    placeholder: 'DIR',
    help: `database, images and logins (default: ${DEFAULT_DATA_DIR})`,
    parse: nonEmpty,
  },
  database: {
    placeholder: 'URL',
    help: 'a postgres:// URL (default: SQLite in the data directory)',
    parse: parseDatabase,
  },
  simulate: {
    placeholder: 'SPEC',
    help: 'add simulated hardware: hosts=N,nodes=M,delay-ms=D,devices=N,one-time-devices=N',
    list: true,
    parse: parseSimulate,
  },
  auth: { placeholder: 'MODE', help: 'builtin, noauth or keystone=URL (default: builtin)', parse: parseAuth },
  services: {
    placeholder: 'LIST',
    help: `serve only these of ${SERVICE_NAMES.join(', ')}`,
    list: true,
    parse: (text: string): ServiceName[] => commaList(text).map(oneOf(SERVICE_NAMES)),
  },
  advertise: {
    placeholder: 'HOST:PORT',
    help: 'where the other replicas reach this one (default: where it listens)',
    parse: parseAddress,
  },
  'takeover-after': {
    placeholder: 'SECONDS',
    help: `how long the leading replica may be silent (default: ${USUAL_TAKEOVER_MS / 1000})`,
    parse: secondsAsMs(2, 3600),
  },
  ...EXPOSURE_SETTINGS,
  ...COMPUTE_SETTINGS,
  ...NETWORK_SETTINGS,
  ...BAREMETAL_SETTINGS,
  ...RESERVATION_SETTINGS,
  ...RETENTION_SETTINGS,
  demo: {
    help: 'add a small simulated fleet, with an image, flavors, a network and some leases',
    parse: onOrOff,
  },
  'log-level': LOG_LEVEL,
};

type ServeSettings = Settings<typeof SERVE_SETTINGS>;

export function dataDirOf(settings: ServeSettings): string {
  return path.resolve(settings['data-dir'] ?? DEFAULT_DATA_DIR);
}

export function controlPlaneOptions(settings: ServeSettings): Omit<ControlPlaneOptions, 'log' | 'clock'> {
  const { listen = DEFAULT_LISTEN, auth = { kind: 'builtin' }, database } = settings;
  const usualServices = SERVICE_NAMES.filter((name) => name !== 'identity' || auth.kind === 'builtin');
  const services = settings.services ?? usualServices;
  if (auth.kind === 'noauth' && !isLoopback(listen.host)) {
    throw new StartupError('--auth noauth believes every caller, so it needs a loopback --listen address.');
  }
  if (auth.kind !== 'builtin' && services.includes('identity')) {
    throw new StartupError('The identity service needs --auth builtin.');
  }
  if (settings.simulate?.hosts && !services.includes('compute')) {
    throw new StartupError('--simulate needs the compute service.');
  }

  if (settings.simulate?.nodes && !services.includes('baremetal')) {
    throw new StartupError('--simulate nodes=M needs the baremetal service.');
  }
  if (services.includes('reservation') && !services.includes('compute') && !services.includes('baremetal')) {
    throw new StartupError('The reservation service needs the compute or the baremetal service.');
  }
  if (settings['provisioning-listen'] && !services.includes('baremetal')) {
    throw new StartupError('--provisioning-listen needs the baremetal service.');
  }
  const replication = { advertise: settings.advertise, takeoverMs: settings['takeover-after'] };
  if (database === undefined && (replication.advertise || replication.takeoverMs)) {
    throw new StartupError('--advertise and --takeover-after are for replicas, which need --database.');
  }
  // The samples are made through the APIs, as the admin, so they need these.
  const demo = settings.demo === true && DEMO_SERVICES.every((name) => services.includes(name));
  const simulate =
    settings.simulate ?? (demo ? demoFleet(dataDirOf(settings), services) : { hosts: 0, delayMs: 0 });
  const demoRack = !settings.simulate && Boolean(simulate.nodes);
  const adminPassword = process.env.BERTH_ADMIN_PASSWORD || undefined;
  const storage = { dataDir: dataDirOf(settings), database, ...replication };
  return { ...storage, listen, auth, services, simulate, demo, demoRack, adminPassword };
}
