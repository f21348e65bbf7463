import type { HostView, PlacedPort } from './host-view.ts';

/** The connections that have had their snapshot, and which of them hold each port. */
export class Audience {
  readonly #views = new Map<string, HostView>();
  readonly #real = new Set<HostView>();
  readonly #holders = new Map<string, readonly HostView[]>();

  byName(name: string): HostView | undefined {
    return this.#views.get(name);
  }

  all(): HostView[] {
    return [...this.#views.values()];
  }

  real(): HostView[] {
    return [...this.#real];
  }

  holdersOf(portId: string): readonly HostView[] {
    return this.#holders.get(portId) ?? [];
  }

  add(view: HostView): void {
    this.#views.set(view.host.name, view);
    if (!view.host.simulated) this.#real.add(view);
  }

  remove(view: HostView): void {
    this.#views.delete(view.host.name);
    this.#real.delete(view);
    for (const portId of view.portIds()) this.note(view, portId, null);
  }

  note(view: HostView, portId: string, port: PlacedPort | null): void {
    const others = this.holdersOf(portId).filter((holder) => holder !== view);
    const holders = port ? [...others, view] : others;
    if (holders.length > 0) this.#holders.set(portId, holders);
    else this.#holders.delete(portId);
  }
}
