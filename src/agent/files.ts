import { open, readFile, rename, writeFile } from 'node:fs/promises';
import path from 'node:path';

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

/** Gives undefined in place of the error for a missing file. */
export async function unlessMissing<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw error;
  }
}

export async function readJson<T>(file: string): Promise<T | undefined> {
  const text = await unlessMissing(readFile(file, 'utf8'));
  return text === undefined ? undefined : JSON.parse(text);
}

export async function syncToDisk(file: string): Promise<void> {
  const handle = await open(file, 'r');
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** After a crash or a power cut, the file has either its old or its new contents. */
export async function replaceFile(file: string, contents: string | Buffer): Promise<void> {
  const draft = `${file}.new`;
  await writeFile(draft, contents, { mode: 0o600 });
  await syncToDisk(draft);
  await rename(draft, file);
  await syncToDisk(path.dirname(file));
}
