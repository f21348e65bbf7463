import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { onTestFinished } from 'vitest';

/** A directory that lasts as long as the current test. */
export function scratchDir() {
  const dir = mkdtempSync(path.join(tmpdir(), 'berth-qemu-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}
