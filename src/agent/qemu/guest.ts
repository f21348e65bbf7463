import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rm } from 'node:fs/promises';
import path from 'node:path';
import type { GuestSpec, Nic } from '../../protocol/index.ts';
import type { Account } from '../accounts.ts';
import type { MachineState } from '../driver.ts';
import { readJson, replaceFile, syncToDisk } from '../files.ts';
import { type Definition, type DiskSet, defaultsFor, diskSetsOf, FIRST_DISKS } from './definition.ts';
import { GuestDisks } from './disks/guest-disks.ts';
import type { QemuHost } from './host/qemu-host.ts';
import { isInMemory, Machine } from './machine/machine.ts';
import { SavedMemory } from './machine/saved-memory.ts';
import { SerialPort } from './machine/serial-port.ts';

const LATER_DISKS = 'disks-';

/** One guest on this host: its directory, its definition and its QEMU. */
export class Guest {
  readonly id: string;
  readonly host: QemuHost;
  readonly dir: string;
  readonly account: Account;
  readonly machine: Machine;
  readonly memory: SavedMemory;
  readonly serialPort: SerialPort;
  readonly #definitionFile: string;

  constructor(id: string, host: QemuHost, changed: () => void) {
    // Every call passes through here, so an id is safe in paths and in QEMU's options.
    if (!/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(id))
      throw new Error('A guest id must be a UUID.');
    this.id = id;
    this.host = host;
    this.dir = path.join(host.guestsDir, id);
    this.account = host.accounts(id);
    this.machine = new Machine(this.dir, host.log.child({ guestId: id }), changed);
    this.memory = new SavedMemory(this.dir);
    this.serialPort = new SerialPort(this.dir);
    this.#definitionFile = path.join(this.dir, 'machine.json');
  }

  async exists(): Promise<boolean> {
    return (await readJson(this.#definitionFile)) !== undefined;
  }

  async state(): Promise<MachineState> {
    if (!(await this.exists())) return 'absent';
    return (await this.memory.isSaved()) ? 'suspended' : this.machine.power();
  }

  async definition(spec: GuestSpec): Promise<Definition> {
    const saved = await readJson<Definition>(this.#definitionFile);
    if (!saved) throw new Error('The guest has no disks on this host.');
    return { ...defaultsFor(spec), ...saved };
  }

  /** Saves the definition, and then removes the disks that it does not name. */
  async define(definition: Definition): Promise<void> {
    await replaceFile(this.#definitionFile, JSON.stringify(definition));
    await syncToDisk(this.host.guestsDir);
    const inUse = diskSetsOf(definition).map(({ dir }) => dir);
    if (!inUse.includes(FIRST_DISKS)) await this.disks({ dir: FIRST_DISKS }).remove();
    for (const name of await readdir(this.dir)) {
      if (name.startsWith(LATER_DISKS) && !inUse.includes(name))
        await rm(this.path(name), { recursive: true });
    }
  }

  path(name: string): string {
    return path.join(this.dir, name);
  }

  disks({ dir }: Pick<DiskSet, 'dir'>): GuestDisks {
    return new GuestDisks(this.path(dir), this.account);
  }

  /** Makes another set of disks, and returns its directory. It counts for nothing until a definition names it. */
  async makeDisks(fill: (disks: GuestDisks) => Promise<void>): Promise<string> {
    const dir = LATER_DISKS + randomUUID();
    await mkdir(this.path(dir), { mode: 0o700 });
    try {
      await fill(this.disks({ dir }));
      return dir;
    } catch (error) {
      await rm(this.path(dir), { recursive: true, force: true });
      throw error;
    }
  }

  untilWired(nics: readonly Nic[], signal: AbortSignal): Promise<void> {
    return this.host.network.untilWired(nics, this.host.wiringTimeoutMs, signal);
  }

  /** Makes sure that no QEMU holds the disks, and throws if that would lose the guest's memory. */
  async requireOff(spec: GuestSpec): Promise<void> {
    const state = await this.state();
    if (isInMemory(state) || state === 'suspended')
      throw new Error(`The guest is ${state}, and must be off.`);
    await this.powerOff(spec);
  }

  /** Ends QEMU, and takes back all that it was lent. */
  async powerOff(spec: GuestSpec): Promise<void> {
    await this.machine.terminate();
    await this.host.vfio.revoke(spec.devices ?? [], this.account);
    const portIds = spec.nics.map(({ portId }) => portId);
    await this.host.network.unplug(this.id, portIds);
  }

  async erase(spec: GuestSpec): Promise<void> {
    await this.powerOff(spec);
    await rm(this.#definitionFile, { force: true });
    await rm(this.dir, { recursive: true, force: true, maxRetries: 3 });
  }

  /** Leaves an empty directory in place of whatever there was. */
  async startAfresh(spec: GuestSpec): Promise<void> {
    await this.erase(spec);
    await mkdir(this.dir, { mode: 0o700 });
  }

  /** Stops watching. QEMU keeps running. */
  release(): Promise<void> {
    this.serialPort.close();
    return this.machine.release();
  }
}
