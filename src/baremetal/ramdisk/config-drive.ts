import { gunzipSync, gzipSync } from 'node:zlib';
import { badRequest, codeOf } from '../../platform/index.ts';
import type { ConfigDrive } from '../nodes/node.ts';
import { configDriveIso } from './iso.ts';
import { isWebUrl } from './web-url.ts';

/** The size of the partition that the agent makes. */
const LARGEST_MIB = 64;

function filesOf(drive: Exclude<ConfigDrive, string>): Record<string, Buffer> {
  const json = (value: unknown): Buffer => Buffer.from(JSON.stringify(value));
  const files: Record<string, Buffer> = { 'meta_data.json': json(drive.meta_data ?? {}) };
  if (drive.network_data) files['network_data.json'] = json(drive.network_data);
  if (drive.vendor_data) files['vendor_data2.json'] = json(drive.vendor_data);
  if (drive.user_data_base64) files.user_data = Buffer.from(drive.user_data_base64, 'base64');
  else if (typeof drive.user_data === 'string') files.user_data = Buffer.from(drive.user_data);
  else if (drive.user_data) files.user_data = json(drive.user_data);
  return files;
}

/** Finds a bad one before the disk has been overwritten. */
export function checkConfigDrive(drive: ConfigDrive | null): void {
  if (typeof drive !== 'string' || isWebUrl(drive)) return;
  try {
    gunzipSync(Buffer.from(drive, 'base64'), { maxOutputLength: LARGEST_MIB * 2 ** 20 });
  } catch (error) {
    if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE') {
      throw badRequest(`The config drive is larger than ${LARGEST_MIB} MiB.`);
    }
    throw badRequest('The config drive is neither an http(s) URL nor a gzipped image in base64.');
  }
}

/** As the agent takes it: a URL, or a gzipped image in base64. */
export function encodeConfigDrive(drive: ConfigDrive | null): string | null {
  if (drive === null || typeof drive === 'string') return drive;
  return gzipSync(configDriveIso(filesOf(drive))).toString('base64');
}
