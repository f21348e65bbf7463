import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { codeOf, messageOf, StartupError } from '../../platform/index.ts';

export function prepareDataDir(dir: string): void {
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    accessSync(dir, constants.R_OK | constants.W_OK | constants.X_OK);
  } catch (error) {
    const reason = codeOf(error) === 'EEXIST' ? 'it is not a directory' : messageOf(error);
    throw new StartupError(`Cannot use the data directory ${dir}: ${reason}`);
  }
}

export function cloudsFile(dataDir: string): string {
  return path.join(dataDir, 'clouds.yaml');
}

export function writePrivately(file: string, text: string): void {
  const descriptor = openSync(`${file}.draft`, 'w', 0o600);
  try {
    writeFileSync(descriptor, text);
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
  renameSync(`${file}.draft`, file);
}

export function shellQuote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

export function writeLoginFiles(dataDir: string, origin: string, password: string): void {
  const auth = {
    auth_url: `${origin}/identity/v3`,
    username: 'admin',
    password,
    project_name: 'admin',
    user_domain_name: 'Default',
    project_domain_name: 'Default',
  };
  const cloud = { region_name: 'RegionOne', identity_api_version: '3' };
  const yaml = (fields: object, indent: string): string[] =>
    Object.entries(fields).map(([key, value]) => `${indent}${key}: ${JSON.stringify(value)}\n`);
  const clouds = ['clouds:\n  berth:\n    auth:\n', ...yaml(auth, '      '), ...yaml(cloud, '    ')];
  // Blazar's client does not assume the type, as the others do.
  const openrc = Object.entries({ auth_type: 'password', ...auth, ...cloud }).map(([key, value]) => {
    return `export OS_${key.toUpperCase()}=${shellQuote(value)}\n`;
  });
  // A first start on another database must not cost the only copy of the earlier one's password.
  if (existsSync(cloudsFile(dataDir)))
    renameSync(cloudsFile(dataDir), `${cloudsFile(dataDir)}.${Date.now()}`);
  writePrivately(cloudsFile(dataDir), clouds.join(''));
  writePrivately(path.join(dataDir, 'openrc'), openrc.join(''));
}

/** When the listening address has changed, the login files follow it. Whatever else they say is left alone. */
export function moveLoginFiles(dataDir: string, origin: string): void {
  const originFile = path.join(dataDir, 'origin');
  const earlier = existsSync(originFile) ? readFileSync(originFile, 'utf8') : undefined;
  if (earlier === origin) return;
  for (const file of [cloudsFile(dataDir), path.join(dataDir, 'openrc')]) {
    if (earlier === undefined || !existsSync(file)) continue;
    writePrivately(file, readFileSync(file, 'utf8').replace(`${earlier}/identity`, `${origin}/identity`));
  }
  writePrivately(originFile, origin);
}
