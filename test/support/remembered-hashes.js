// Vitest set-up. Every fresh cloud hashes and checks the same few passwords, which is most of the work of starting one.
// So a worker remembers what the real functions answered, except in the tests of identity itself.
import { expect, vi } from 'vitest';

function remembering(work) {
  const answers = new Map();
  return (...args) => {
    if (expect.getState().testPath.includes('/test/identity/')) return work(...args);
    const key = JSON.stringify(args);
    if (!answers.has(key)) answers.set(key, work(...args));
    return answers.get(key);
  };
}

vi.mock('../../src/identity/secrets.ts', async (importOriginal) => {
  const real = await importOriginal();
  return {
    ...real,
    hashPassword: remembering(real.hashPassword),
    passwordMatches: remembering(real.passwordMatches),
  };
});
