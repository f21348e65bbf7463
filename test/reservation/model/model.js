// What has been promised, and what has been broken. Which machines a lease gets is Berth's to choose.

const HOLDS = {
  '==': (has, wanted) => has === wanted,
  '!=': (has, wanted) => has !== wanted,
  '>=': (has, wanted) => has >= wanted,
  '<': (has, wanted) => has < wanted,
};

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export function matches({ kind, nodeClass, conditions }, machine) {
  if (kind && kind !== machine.kind) return false;
  if (nodeClass && nodeClass !== machine.nodeClass) return false;
  return conditions.every(([operator, property, value]) => {
    return property in machine.properties && HOLDS[operator](machine.properties[property], value);
  });
}

export const isPending = (lease, now) => !lease.isDeleted && now < lease.start;
export const isOver = (lease, now) => lease.isDeleted || now >= lease.end;
export const isRunning = (lease, now) => !isPending(lease, now) && !isOver(lease, now);

export class Model {
  /**
   * Each is { id, name, user, start, end, launches, isDeleted, reservations }. A reservation is { id, want, least,
   * most, handed }: it is owed from `least` to `most` units, and `handed` has those in its hands, by machine.
   */
  leases = [];
  /** Each is { id, names, start, end }. */
  windows = [];
  /** By id: { id, user, lease, reservation, machine, each, isDeleted }. A preemptible one has no lease. */
  servers = new Map();
  /** By id: { id, lease, reservation, machine, isDeployed }. */
  allocations = new Map();

  constructor({ machines, cleaningMs, leadMs }) {
    this.machines = machines.map((machine) => ({ ...machine, isBroken: false, failsDeploys: false }));
    Object.assign(this, { cleaningMs, leadMs });
  }

  machine(name) {
    return this.machines.find((machine) => machine.name === name);
  }

  liveLeases(now) {
    return this.leases.filter((lease) => !isOver(lease, now));
  }

  /** The servers and allocations on a machine. */
  tenantsOn({ name }) {
    return [...this.servers.values(), ...this.allocations.values()].filter(({ machine }) => machine === name);
  }

  /** The instants at which Berth has something to do, or an answer changes. */
  turningPoints() {
    const periods = [...this.leases.filter(({ isDeleted }) => !isDeleted), ...this.windows];
    return periods.flatMap(({ start, end }) => [start - this.leadMs, start, end, end + this.cleaningMs]);
  }
}
