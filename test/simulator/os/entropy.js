// Ids, secrets and jitter, from the seed.
import crypto from 'node:crypto';
import { inProcesses } from './kernel.js';

/** Longer runs of bytes repeat themselves. Only an agent's ballast file is one. */
const MOST_FRESH_BYTES = 64;

function randomBytes({ kernel: { entropy } }, size) {
  const fresh = entropy.times(Math.min(size, MOST_FRESH_BYTES), () => entropy.integer(0, 255));
  return Buffer.alloc(size, Buffer.from(fresh));
}

/** The real one runs on a thread, which ends when it likes, and is slow on purpose. */
function scrypt(process, password, salt, length, _options, done) {
  process.after(0, () => done(null, crypto.scryptSync(password, salt, length, { N: 2 })));
}

export function simulateEntropy() {
  Math.random = inProcesses(Math.random, ({ kernel }) => kernel.entropy.integer(0, 2 ** 32 - 1) / 2 ** 32);
  crypto.randomUUID = inProcesses(crypto.randomUUID, ({ kernel }) => kernel.entropy.uuid());
  crypto.randomBytes = inProcesses(crypto.randomBytes, randomBytes);
  crypto.scrypt = inProcesses(crypto.scrypt, scrypt);
}
