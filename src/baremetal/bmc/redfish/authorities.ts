import { readdir, readFile, stat } from 'node:fs/promises';
import path from 'node:path';
import { codeOf, messageOf } from '../../../platform/index.ts';
import { BmcRefusal } from '../bmc.ts';

const LARGEST_BUNDLE_BYTES = 4 * 1024 * 1024;
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

async function certificatesIn(file: string): Promise<string[]> {
  const status = await stat(file);
  if (!status.isFile() || status.size === 0 || status.size > LARGEST_BUNDLE_BYTES) return [];
  return (await readFile(file, 'latin1')).match(CERTIFICATE) ?? [];
}

async function certificatesAt(place: string): Promise<string[]> {
  if (!(await stat(place)).isDirectory()) return certificatesIn(place);
  const certificates: string[] = [];
  for (const name of await readdir(place)) {
    // Such a directory often has links to certificates that are gone.
    certificates.push(...(await certificatesIn(path.join(place, name)).catch(() => [])));
  }
  return certificates;
}

/** Read at each call, so that a renewed file needs no restart. */
export async function readAuthorities(place: string): Promise<string[]> {
  const unusable = (reason: string): Error =>
    new BmcRefusal(`redfish_verify_ca names ${place}, which ${reason}.`);
  const certificates = await certificatesAt(place).catch((error) => {
    throw unusable(`cannot be read: ${codeOf(error) ?? messageOf(error)}`);
  });
  if (certificates.length === 0) throw unusable('holds no PEM certificate');
  return [...new Set(certificates)];
}
