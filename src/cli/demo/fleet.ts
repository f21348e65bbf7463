import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { cloudsFile, writePrivately } from '../control-plane/data-dir.ts';
import type { Simulate } from '../control-plane/simulation.ts';

export const DEMO_MEMBER = 'demo';

/** The hardware of `n1` onwards. */
export const DEMO_NODES = [
  ...Array.from({ length: 4 }, () => ({ gpu_model: 'A100', gpu_count: '4', rack: 'r1' })),
  ...Array.from({ length: 2 }, () => ({ gpu_model: 'H100', gpu_count: '8', rack: 'r1' })),
  ...Array.from({ length: 6 }, () => ({ rack: 'r2' })),
];

export function memberPasswordFile(dataDir: string): string {
  return path.join(dataDir, 'demo-password');
}

export function samplesMarker(dataDir: string): string {
  return path.join(dataDir, 'samples-added');
}

/** Call it before anything else is stored: the file also tells a later start that this one meant to add the nodes. */
export function chooseMemberPassword(dataDir: string): void {
  const file = memberPasswordFile(dataDir);
  if (!existsSync(file)) writePrivately(file, randomBytes(8).toString('hex'));
}

/** Only a new data directory gets the nodes: one in use may have real ones with their names. */
export function demoFleet(dataDir: string, services: readonly string[]): Simulate {
  const canBook = services.includes('baremetal') && services.includes('reservation');
  const isUnfinished = existsSync(memberPasswordFile(dataDir)) && !existsSync(samplesMarker(dataDir));
  const isNew = isUnfinished || !existsSync(cloudsFile(dataDir));
  return { hosts: 3, nodes: canBook && isNew ? DEMO_NODES.length : 0, delayMs: 150 };
}
