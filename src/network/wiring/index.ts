import type { Transaction } from '../../platform/index.ts';
import { Backlog } from '../backlog.ts';
import { NO_LIVE_AGENT } from '../bindings/bindings.ts';
import type { NetworkContext, Subjects } from '../context.ts';
import type { Switches } from '../switches/index.ts';
import { reviewHosts, unreviewedHosts } from './host-review.ts';
import { PortStatus } from './port-status.ts';
import { Publisher } from './publisher.ts';
import type { Findings } from './survey.ts';

/** A host that connects with a new report is changed and connected at once, and is reviewed once. */
const HOSTS_GATHER_MS = 20;

/** The traffic between the database and the agents: desired state goes out, and what is wired comes back. */
export class Wiring {
  readonly status: PortStatus;
  readonly #net: NetworkContext;
  readonly #publisher: Publisher;
  readonly #hosts: Backlog<'hosts'>;

  constructor(net: NetworkContext, switches: Switches) {
    this.#net = net;
    this.status = new PortStatus(net);
    this.#publisher = new Publisher(net, switches, (findings) => this.#notice(findings));
    this.#hosts = new Backlog(net, {
      purpose: 'review the bindings of hosts',
      kinds: ['hosts'],
      delayMs: HOSTS_GATHER_MS,
      work: ({ hosts }) => reviewHosts(net, hosts),
    });

    const { events } = net.fleet.agents;
    events.on('connected', (host, publish) => {
      this.#publisher.connect(host, publish);
      this.#hosts.add({ hosts: [host.name] });
    });
    events.on('disconnected', (host) => this.#publisher.disconnect(host));
    events.on('changed', (host) => this.#hosts.add({ hosts: [host.name] }));
    events.on('wiring', (portIds) => this.status.review(portIds));
  }

  announce(tx: Transaction, subjects: Subjects): void {
    tx.afterCommit(() => this.#publisher.announce(subjects));
  }

  async start(): Promise<void> {
    this.#hosts.add({ hosts: await unreviewedHosts(this.#net) });
  }

  async stop(): Promise<void> {
    await Promise.all([this.#hosts.stop(), this.#publisher.stop(), this.status.stop()]);
  }

  /** Catches what a transaction decided just before a host spoke, and so after that word had been acted on. */
  #notice({ facts, bindings }: Findings): void {
    const { fleet } = this.#net;
    const working = bindings.filter((binding) => binding.active && binding.segment_id !== null);
    const hostOf = new Map(working.map((binding) => [binding.port_id, binding.host]));
    this.status.compare(facts.map((port) => ({ ...port, host: hostOf.get(port.id) ?? null })));

    const early = bindings.filter(
      ({ failure, host }) => failure === NO_LIVE_AGENT && fleet.findLiveHost(host),
    );
    this.#hosts.add({ hosts: early.map((binding) => binding.host) });
  }
}
