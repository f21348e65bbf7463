import { expect, onTestFinished, test, vi } from 'vitest';
import { AgentSetupError } from '../../src/agent/driver.ts';
import { requirePrograms } from '../../src/agent/programs.ts';
import { scratchDir } from './qemu/scratch.js';

test('missing programs are named with their packages, on one line', () => {
  vi.stubEnv('PATH', scratchDir());
  onTestFinished(() => vi.unstubAllEnvs());
  expect(requirePrograms).toThrow(AgentSetupError);
  expect(requirePrograms).toThrow(/^Not found on PATH: .*qemu-img \(package qemu-utils\).*$/);
});
