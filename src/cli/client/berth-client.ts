import { existsSync } from 'node:fs';
import { StartupError } from '../../platform/index.ts';
import type { ApiCall } from '../../portable/index.ts';
import { cloudsFile } from '../control-plane/data-dir.ts';
import { cloudOf } from './cloud.ts';
import { type CloudEntry, findCloudEntry, readCloudEntry } from './clouds-file.ts';
import type { Patience } from './http-client.ts';
import { Session } from './session.ts';

export type AdminCall = ApiCall;

/** The services by which a catalog leads to Berth, and where Berth serves them. */
const LANDMARKS = { placement: '/placement', reservation: '/reservation/v1' } as const;

type Landmark = keyof typeof LANDMARKS;

/** A login at one Berth. */
export interface Connection {
  readonly call: AdminCall;
  projectId(): Promise<string | undefined>;
}

function connectionTo(origin: string, session: Session): Connection {
  const call = async <Reply>(
    method: string,
    path: string,
    body?: object,
    headers?: Record<string, string>,
  ): Promise<Reply> => (await session.call({ method, url: origin + path, body, headers })) as Reply;
  return { call, projectId: () => session.projectId() };
}

async function connectionBeside(landmark: Landmark, session: Session): Promise<Connection> {
  const url = await session.endpointUrl(landmark);
  const path = LANDMARKS[landmark];
  if (!url.endsWith(path)) {
    throw new StartupError(`The ${landmark} endpoint ${url} is not Berth's, which ends in ${path}.`);
  }
  return connectionTo(url.slice(0, -path.length), session);
}

/** Logs in with the data directory's `clouds.yaml`, as any other client would. `remedy` is for when there is none. */
export async function connectAsAdmin(
  dataDir: string,
  remedy: string,
  patience?: Patience,
  authorities?: string,
): Promise<Connection> {
  const file = cloudsFile(dataDir);
  if (!existsSync(file)) throw new StartupError(`There is no ${file} to log in with. ${remedy}`);
  const cloud = cloudOf(await readCloudEntry('berth', [file]), authorities);
  const session = new Session(cloud, patience);
  const keystoneUrl = cloud.login.kind === 'keystone' ? cloud.login.keystoneUrl : '';
  // The catalog may point at a proxy, or lack Placement; the file has the address that Berth listens on.
  if (keystoneUrl.endsWith('/identity'))
    return connectionTo(keystoneUrl.slice(0, -'/identity'.length), session);
  return connectionBeside('placement', session);
}

/** Logs in as a user of the default domain, in the project with the same name, where the admin's login file points. */
export async function connectAs(dataDir: string, name: string, password: string): Promise<AdminCall> {
  const cloud = cloudOf(await readCloudEntry('berth', [cloudsFile(dataDir)]));
  const domain = { name: 'Default' };
  const identity = { methods: ['password'], password: { user: { name, password, domain } } };
  const login = { ...cloud.login, auth: { identity, scope: { project: { name, domain } } } };
  return (await connectionBeside('placement', new Session({ ...cloud, login }))).call;
}

/** Logs in at a cloud where Berth serves `landmark`. */
export function connectAt(
  entry: CloudEntry,
  landmark: Landmark,
  patience?: Patience,
  authorities?: string,
): Promise<Connection> {
  return connectionBeside(landmark, new Session(cloudOf(entry, authorities), patience));
}

export async function logInAsAdmin(
  dataDir: string,
  remedy = 'Check --data-dir.',
  patience?: Patience,
  authorities?: string,
): Promise<AdminCall> {
  return (await connectAsAdmin(dataDir, remedy, patience, authorities)).call;
}

export async function logInAtCloud(
  name: string,
  patience?: Patience,
  authorities?: string,
): Promise<AdminCall> {
  return (await connectAt(await findCloudEntry(name), 'placement', patience, authorities)).call;
}
