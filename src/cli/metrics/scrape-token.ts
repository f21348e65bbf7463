import { randomUUID } from 'node:crypto';
import { existsSync, linkSync, rmSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { hashToken, newSecret } from '../../identity/index.ts';
import { codeOf } from '../../platform/index.ts';

const SHORTEST_TOKEN = 16;

function tokenFile(dataDir: string): string {
  return path.join(dataDir, 'metrics-token');
}

/** Of replicas that start together, the first to link its draft wins, and none sees half a file. */
export function makeScrapeToken(dataDir: string): void {
  const file = tokenFile(dataDir);
  if (existsSync(file)) return;
  const draft = `${file}.${randomUUID()}.draft`;
  try {
    writeFileSync(draft, `${newSecret()}\n`, { mode: 0o600, flush: true });
    linkSync(draft, file);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

/** The file is read each time, so a new token counts at once on every replica. A short one admits nobody. */
export async function hasScrapeToken(dataDir: string, authorization: string | undefined): Promise<boolean> {
  const [, given] = /^Bearer +(\S+)$/i.exec(authorization ?? '') ?? [];
  if (given === undefined || given.length < SHORTEST_TOKEN) return false;
  const stored = await readFile(tokenFile(dataDir), 'utf8').catch((error) => {
    if (codeOf(error) === 'ENOENT') return '';
    throw error;
  });
  // Comparing digests takes a time that says nothing of the token.
  return hashToken(given) === hashToken(stored.trim());
}
