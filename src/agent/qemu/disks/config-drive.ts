import { mkdir, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { type GuestSpec, metaDataOf, networkDataOf } from '../../../protocol/index.ts';
import { run } from '../../programs.ts';

/** The contents of `openstack/latest`, by file name. */
export function configDriveFiles(spec: GuestSpec): Record<string, string | Buffer> {
  return {
    'meta_data.json': JSON.stringify(metaDataOf(spec)),
    'network_data.json': JSON.stringify(networkDataOf(spec)),
    ...(spec.userData === null ? {} : { user_data: Buffer.from(spec.userData, 'base64') }),
  };
}

export async function writeConfigDrive(spec: GuestSpec, file: string, signal: AbortSignal): Promise<void> {
  const tree = `${file}.tree`;
  const latest = path.join(tree, 'openstack', 'latest');
  await mkdir(latest, { recursive: true });
  for (const [name, contents] of Object.entries(configDriveFiles(spec))) {
    await writeFile(path.join(latest, name), contents);
  }
  await run('genisoimage', ['-quiet', '-J', '-r', '-V', 'config-2', '-o', file, tree], { signal });
  await rm(tree, { recursive: true });
}
