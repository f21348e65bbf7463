import { existsSync } from 'node:fs';
import path from 'node:path';
import { cloudsFile } from '../control-plane/data-dir.ts';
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

/** Only a new data directory gets the nodes: one in use may have real ones with their names. */
export function demoFleet(dataDir: string, services: readonly string[]): Simulate {
  const canBook = services.includes('baremetal') && services.includes('reservation');
  const nodes = canBook && !existsSync(cloudsFile(dataDir)) ? DEMO_NODES.length : 0;
  return { hosts: 3, nodes, delayMs: 150 };
}
