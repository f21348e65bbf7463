// Real files, but each asynchronous call is a task: it keeps its place in the order, and dies with its process.
import fs from 'node:fs';
import Sqlite from 'better-sqlite3';
import { currentProcess, inProcesses } from './kernel.js';

const SLOWEST_CALL_MS = 2;

function onDisk(process, call) {
  const delayMs = process.kernel.entropy.integer(0, SLOWEST_CALL_MS);
  return new Promise((resolve) => process.after(delayMs, resolve)).then(call);
}

function handleOf(process, descriptor) {
  return {
    writeFile: (data) => onDisk(process, () => fs.writeFileSync(descriptor, data)),
    read: (buffer, ...range) =>
      onDisk(process, () => ({ buffer, bytesRead: fs.readSync(descriptor, buffer, ...range) })),
    stat: () => onDisk(process, () => fs.fstatSync(descriptor)),
    // Processes die here, and disks keep all that they were given.
    sync: () => onDisk(process, () => undefined),
    close: () => onDisk(process, () => fs.closeSync(descriptor)),
  };
}

function closeDescriptorsAtDeath() {
  const { openSync, closeSync } = fs;
  const open = new Map();
  fs.openSync = inProcesses(openSync, (process, ...args) => {
    const descriptor = openSync(...args);
    open.set(descriptor, { release: () => closeSync(descriptor) });
    process.resources.add(open.get(descriptor));
    return descriptor;
  });
  fs.closeSync = inProcesses(closeSync, (process, descriptor) => {
    process.resources.delete(open.get(descriptor));
    closeSync(descriptor);
  });
}

/** That drops their locks, and whatever they have not committed. */
function closeDatabasesAtDeath() {
  const known = new WeakSet();
  for (const name of ['exec', 'pragma', 'prepare']) {
    const real = Sqlite.prototype[name];
    Sqlite.prototype[name] = function (...args) {
      if (!known.has(this)) currentProcess()?.resources.add({ release: () => this.close() });
      known.add(this);
      return real.apply(this, args);
    };
  }
}

export function simulateFiles() {
  for (const [name, real] of Object.entries(fs.promises)) {
    if (!fs[`${name}Sync`]) continue;
    fs.promises[name] = inProcesses(real, async (process, ...args) => {
      const result = await onDisk(process, () => fs[`${name}Sync`](...args));
      return name === 'open' ? handleOf(process, result) : result;
    });
  }
  closeDescriptorsAtDeath();
  closeDatabasesAtDeath();
}
