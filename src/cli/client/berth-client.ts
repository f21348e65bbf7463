import { existsSync } from 'node:fs';
import { StartupError } from '../../platform/index.ts';
import { cloudsFile } from '../control-plane/data-dir.ts';
import { cloudOf } from './cloud.ts';
import { findCloudEntry, readCloudEntry } from './clouds-file.ts';
import type { Patience } from './http-client.ts';
import { Session } from './session.ts';

/** Calls a path of Berth's, such as `/berth/v1/join-tokens`. A refusal throws. */
export type AdminCall = <Reply>(
  method: string,
  path: string,
  body?: object,
  headers?: Record<string, string>,
) => Promise<Reply>;

function callsTo(origin: string, session: Session): AdminCall {
  return async <Reply>(
    method: string,
    path: string,
    body?: object,
    headers?: Record<string, string>,
  ): Promise<Reply> => (await session.call({ method, url: origin + path, body, headers })) as Reply;
}

/** Berth is where the cloud's placement endpoint is. */
async function callsBesidePlacement(session: Session): Promise<AdminCall> {
  const url = await session.placementUrl();
  if (!url.endsWith('/placement')) {
    throw new StartupError(`The placement endpoint ${url} is not Berth's, which ends in /placement.`);
  }
  return callsTo(url.slice(0, -'/placement'.length), session);
}

/** Logs in with the data directory's `clouds.yaml`, as any other client would. `remedy` is for when there is none. */
export async function logInAsAdmin(
  dataDir: string,
  remedy = 'Check --data-dir.',
  patience?: Patience,
): Promise<AdminCall> {
  const file = cloudsFile(dataDir);
  if (!existsSync(file)) throw new StartupError(`There is no ${file} to log in with. ${remedy}`);
  const cloud = cloudOf(await readCloudEntry('berth', [file]));
  const session = new Session(cloud, patience);
  const keystoneUrl = cloud.login.kind === 'keystone' ? cloud.login.keystoneUrl : '';
  // The catalog may point at a proxy, or lack Placement; the file has the address that Berth listens on.
  if (keystoneUrl.endsWith('/identity')) return callsTo(keystoneUrl.slice(0, -'/identity'.length), session);
  return callsBesidePlacement(session);
}

/** Logs in at a cloud whose Placement is Berth. */
export async function logInAtCloud(name: string, patience?: Patience): Promise<AdminCall> {
  return callsBesidePlacement(new Session(cloudOf(await findCloudEntry(name)), patience));
}
