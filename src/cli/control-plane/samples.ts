import { existsSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { type Logger, messageOf } from '../../platform/index.ts';
import { type AdminCall, logInAsAdmin } from '../client/berth-client.ts';

const NAME = 'demo';

interface Named {
  readonly id: string;
  readonly name: string;
  readonly status?: string;
}

async function findOrCreate(call: AdminCall, url: string, create: () => Promise<Named>): Promise<Named> {
  const collection = path.posix.basename(url);
  const listed = await call<Record<string, Named[]>>('GET', url);
  return listed[collection]?.find((item) => item.name === NAME) ?? create();
}

async function createSamples(call: AdminCall): Promise<void> {
  const ensure = (url: string, wrapper: string | undefined, fields: object): Promise<Named> =>
    findOrCreate(call, url, async () => {
      const sample = { name: NAME, ...fields };
      if (wrapper === undefined) return call<Named>('POST', url, sample);
      return (await call<Record<string, Named>>('POST', url, { [wrapper]: sample }))[wrapper] as Named;
    });

  await ensure('/compute/v2.1/flavors', 'flavor', { vcpus: 1, ram: 512, disk: 1 });
  const network = await ensure('/networking/v2.0/networks', 'network', {});
  await ensure('/networking/v2.0/subnets', 'subnet', {
    network_id: network.id,
    ip_version: 4,
    cidr: '192.0.2.0/24',
  });
  const formats = { disk_format: 'raw', container_format: 'bare' };
  const image = await ensure('/image/v2/images', undefined, { ...formats, visibility: 'public' });
  // A blank disk is enough for a simulated host.
  if (image.status === 'queued') await call('PUT', `/image/v2/images/${image.id}/file`, new Uint8Array(4096));
}

/** Makes a flavor, an image and a network to try things with, once: those that the user deletes stay deleted. */
export async function addSamples(dataDir: string, log: Logger): Promise<void> {
  const marker = path.join(dataDir, 'samples-added');
  if (existsSync(marker)) return;
  try {
    await createSamples(await logInAsAdmin(dataDir));
    writeFileSync(marker, '');
  } catch (error) {
    log.warn({ reason: messageOf(error) }, 'Cannot add the demo samples');
  }
}
