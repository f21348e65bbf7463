import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import type { Logger } from 'pino';
import { chooseAccounts } from '../accounts.ts';
import { AgentSetupError, type Driver, type ImageSource } from '../driver.ts';
import { HostNetwork } from '../network/host-network.ts';
import type { NetworkSettings } from '../network/settings.ts';
import { requirePrograms } from '../programs.ts';
import { ImageCache } from './disks/image-cache.ts';
import { inspectImage } from './disks/inspect-image.ts';
import { accountFor, chooseAccelerator } from './host/accelerator.ts';
import { inspectProcessor } from './host/processor.ts';
import { inspectQemu } from './host/report.ts';
import { VfioGroups } from './host/vfio.ts';
import { QemuDriver } from './qemu-driver.ts';

export interface QemuOptions {
  /** The driver keeps `guests`, `images` and `network` in it. */
  readonly stateDir: string;
  readonly images: ImageSource;
  readonly network: NetworkSettings;
  /** How long a start waits for its ports. A minute by default. */
  readonly wiringTimeoutMs?: number;
  readonly accelerator: 'auto' | 'kvm' | 'tcg';
  /** The account that QEMU and the network's services run as. Without it, each gets a uid of its own. */
  readonly user: string | undefined;
  readonly log: Logger;
}

export function requirePlatform(): void {
  if (process.platform !== 'linux' || process.arch !== 'x64') {
    throw new AgentSetupError('The QEMU driver runs only on Linux on x86-64.');
  }
}

export function requireRoot(): void {
  if (process.getuid?.() !== 0) {
    throw new AgentSetupError('The agent must run as root, to make taps and to start QEMU as another user.');
  }
}

/** Checks that this host can run guests, and throws `AgentSetupError` if it cannot. */
export async function openQemuDriver(options: QemuOptions): Promise<Driver> {
  requirePlatform();
  requirePrograms();
  const accounts = chooseAccounts(options.user);
  requireRoot();
  const { log, wiringTimeoutMs = 60_000 } = options;
  const qemu = await inspectQemu();

  const guestsDir = path.resolve(options.stateDir, 'guests');
  await mkdir(guestsDir, { recursive: true, mode: 0o700 });
  const accelerator = await chooseAccelerator(options.accelerator, accounts('probe'), guestsDir, log);
  const processor = await inspectProcessor(accelerator, accountFor(accelerator, accounts('probe')));
  const images = await ImageCache.open(
    path.resolve(options.stateDir, 'images'),
    options.images,
    (file, image, signal) => inspectImage(file, image.format, accounts(image.id), signal),
  );
  await images.sweep(Date.now());
  const dir = path.resolve(options.stateDir, 'network');
  const network = await HostNetwork.open(options.network, { dir, accounts, log });
  const vfio = new VfioGroups();
  return new QemuDriver({
    guestsDir,
    qemu,
    processor,
    accounts,
    images,
    network,
    vfio,
    wiringTimeoutMs,
    log,
  });
}
