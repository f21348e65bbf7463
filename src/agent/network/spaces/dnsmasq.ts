import { createHash } from 'node:crypto';
import { open, readFile, stat, truncate, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { unlessMissing } from '../../files.ts';
import { isAlive } from '../../process.ts';
import { FIRST_INHERITED_FD } from '../../programs.ts';
import { end, type Space } from './space.ts';

const MAX_LOG_BYTES = 1024 * 1024;
const CAPABILITIES = '-all,+net_admin,+net_raw,+net_bind_service';

/** No DNS, and no files. `bind-interfaces` lets a new server listen before the old one has ended. */
const COMMON = [
  'port=0',
  'no-resolv',
  'no-hosts',
  'pid-file',
  'leasefile-ro',
  'bind-interfaces',
  'keep-in-foreground',
  'log-facility=-',
  'quiet-dhcp',
  'quiet-dhcp6',
  'quiet-ra',
];

const logFileOf = (space: Space): string => path.join(space.dir, 'dnsmasq.log');

/**
 * Runs one dnsmasq with this configuration, or none. A change starts a new one, which holds no leases: so an
 * address that has passed to another MAC is free at once.
 */
export async function syncDnsmasq(space: Space, configuration: string | null): Promise<void> {
  const { servers, serving } = space.record;
  if (configuration === null) {
    await end(servers);
    return space.update({ servers: [], serving: null });
  }
  const text = `${COMMON.join('\n')}\n${configuration}\n`;
  const digest = createHash('sha256').update(text).digest('hex');
  if (serving === digest && servers.every(isAlive)) return;

  const file = path.join(space.dir, 'dnsmasq.conf');
  await writeFile(file, text);
  // dnsmasq may not enter the state directory, so it gets the file open.
  const handle = await open(file, 'r');
  try {
    await handle.chmod(0o644);
    const logFile = logFileOf(space);
    const isReady = async (): Promise<boolean> =>
      (await readFile(logFile, 'utf8')).includes('started, version');
    const server = await space.startServer(commandOf(space), { fd: handle.fd, logFile, isReady });
    await end(servers);
    space.update({ servers: [server], serving: digest });
  } finally {
    await handle.close();
  }
}

/** A guest can make dnsmasq complain without end. */
export async function trimDnsmasqLog(space: Space): Promise<void> {
  const log = await unlessMissing(stat(logFileOf(space)));
  if (log && log.size > MAX_LOG_BYTES) await truncate(logFileOf(space));
}

function commandOf({ account }: Space): string[] {
  return [
    'setpriv',
    `--reuid=${account.uid}`,
    `--regid=${account.gid}`,
    '--clear-groups',
    '--no-new-privs',
    `--inh-caps=${CAPABILITIES}`,
    `--ambient-caps=${CAPABILITIES}`,
    'dnsmasq',
    `--conf-file=/proc/self/fd/${FIRST_INHERITED_FD + 1}`,
  ];
}
