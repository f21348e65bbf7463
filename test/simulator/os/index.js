// An imaginary operating system. Importing it changes Node.js for good, so it needs a real process to itself.
import { syncBuiltinESMExports } from 'node:module';
import { inspect } from 'node:util';
import { simulateEntropy } from './entropy.js';
import { simulateFiles } from './files.js';
import { currentProcess } from './kernel.js';
import { simulateNetwork } from './network.js';
import { simulateTime } from './time.js';

export { Kernel } from './kernel.js';
export { Cable, USUAL_SLOWEST_MS } from './network.js';
export { clockOf } from './time.js';

simulateTime();
simulateEntropy();
simulateFiles();
simulateNetwork();
syncBuiltinESMExports();

// Unhandled rejections come here too.
process.on('uncaughtException', (cause) => {
  const culprit = currentProcess();
  if (culprit) return culprit.kernel.fail(new Error(`${culprit.name} would have died of ${inspect(cause)}`));
  console.error(cause);
  process.exit(1);
});
