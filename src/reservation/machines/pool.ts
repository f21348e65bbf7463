import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { Transaction } from '../../platform/index.ts';
import { type Facts, type Machine, type MachineRow, machineOf } from './machine.ts';

interface Entry {
  readonly facts: Facts;
  readonly machine: Machine;
}

export interface PoolEvents {
  /** Its name, properties or fault have changed, or it is new. */
  changed: [id: string];
  /** A node has become ready to be handed over, or no longer is. */
  readiness: [id: string];
}

/** The reservable machines, in memory, so that planning reads no row. */
export class Pool {
  readonly events = new EventEmitter<PoolEvents>();
  readonly #entries = new Map<string, Entry>();
  #all: readonly Machine[] | undefined;
  #byName: readonly Machine[] | undefined;

  /** In the order of their enrolment. */
  all(): readonly Machine[] {
    this.#all ??= [...this.#entries.values()]
      .map(({ machine }) => machine)
      .sort((a, b) => a.row.number - b.row.number);
    return this.#all;
  }

  /** With `n2` before `n10`. */
  allByName(): readonly Machine[] {
    if (!this.#byName) {
      const { compare } = new Intl.Collator('en', { numeric: true });
      this.#byName = this.all().toSorted((a, b) => compare(a.name, b.name));
    }
    return this.#byName;
  }

  byId(id: string): Machine | undefined {
    return this.#entries.get(id)?.machine;
  }

  factsOf(id: string): Facts | undefined {
    return this.#entries.get(id)?.facts;
  }

  put(row: MachineRow, facts: Facts): Machine {
    const machine = machineOf(row, facts);
    this.#entries.set(row.id, { facts, machine });
    this.#all = undefined;
    this.#byName = undefined;
    return machine;
  }

  /** What a host or node now says of itself. One that is not reservable is passed over. */
  learn(id: string, facts: Facts): void {
    const before = this.#entries.get(id);
    if (!before || isDeepStrictEqual(before.facts, facts)) return;
    this.put(before.machine.row, facts);
    const isOnlyReadiness = isDeepStrictEqual({ ...before.facts, isReady: facts.isReady }, facts);
    this.events.emit(isOnlyReadiness ? 'readiness' : 'changed', id);
  }

  /** Call it under the calendar's lock. The change shows at once, so that the lock's next holder sees it. */
  stage(tx: Transaction, row: MachineRow, facts: Facts): Machine {
    const before = this.byId(row.id);
    tx.onRollback(() => {
      if (before) this.put(before.row, this.factsOf(row.id) ?? facts);
      else this.#remove(row.id);
    });
    tx.afterCommit(() => this.events.emit('changed', row.id));
    return this.put(row, facts);
  }

  stageRemoval(tx: Transaction, id: string): void {
    const before = this.#entries.get(id);
    if (!before) return;
    this.#remove(id);
    tx.onRollback(() => this.put(before.machine.row, before.facts));
  }

  #remove(id: string): void {
    this.#entries.delete(id);
    this.#all = undefined;
    this.#byName = undefined;
  }
}
