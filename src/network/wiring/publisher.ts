import type { Host } from '../../fleet/index.ts';
import type { NetworkUpdate } from '../../protocol/index.ts';
import { Backlog, type Round } from '../backlog.ts';
import type { NetworkContext, Subjects } from '../context.ts';
import type { Switches } from '../switches/index.ts';
import { Audience } from './audience.ts';
import { HostView } from './host-view.ts';
import type { DhcpPosts } from './outside.ts';
import { type Findings, Survey } from './survey.ts';

const KINDS = ['ports', 'networks', 'groups', 'routers', 'hosts'] as const;
type Kind = (typeof KINDS)[number];

/**
 * Keeps every connected agent's network state in step with the database. It is told only what has changed, and
 * reads the values itself, so the order in which transactions commit cannot matter.
 */
export class Publisher {
  readonly #net: NetworkContext;
  readonly #switches: Switches;
  readonly #onFindings: (findings: Findings) => void;
  readonly #backlog: Backlog<Kind>;
  /** By host name. One joins the audience in the round that sends its snapshot. */
  readonly #connections = new Map<string, HostView>();
  readonly #audience = new Audience();
  #posts: DhcpPosts = new Map();
  #postsInDoubt = false;

  constructor(net: NetworkContext, switches: Switches, onFindings: (findings: Findings) => void) {
    this.#net = net;
    this.#switches = switches;
    this.#onFindings = onFindings;
    this.#backlog = new Backlog(net, {
      purpose: 'send agents their network state',
      kinds: KINDS,
      delayMs: 0,
      work: (round) => this.#publish(round),
    });
  }

  connect(host: Host, publish: (update: NetworkUpdate) => void): void {
    if (!host.report.networks.dataPlane) return;
    this.#connections.set(host.name, new HostView(host, publish));
    this.#backlog.add({ hosts: [host.name] });
  }

  disconnect({ name }: Host): void {
    if (this.#connections.delete(name)) this.#backlog.add({ hosts: [name] });
  }

  announce(subjects: Subjects): void {
    if (this.#connections.size > 0) this.#backlog.add(subjects);
  }

  stop(): Promise<void> {
    return this.#backlog.stop();
  }

  /** Drops the views of the hosts' ended connections, and returns those of their new ones. */
  #turnOver(names: readonly string[]): HostView[] {
    const newcomers: HostView[] = [];
    for (const name of names) {
      const [old, current] = [this.#audience.byName(name), this.#connections.get(name)];
      if (old === current) continue;
      if (old) this.#audience.remove(old);
      if (current) newcomers.push(current);
      if ([old, current].some((view) => view?.host.simulated === false)) this.#postsInDoubt = true;
    }
    return newcomers;
  }

  async #publish({ hosts, ...subjects }: Round<Kind>): Promise<void> {
    const audience = this.#audience;
    const newcomers = this.#turnOver(hosts);
    const question = { subjects, audience, newcomers, posts: this.#posts, postsInDoubt: this.#postsInDoubt };
    const findings = await this.#net.db.read((reader) => {
      return new Survey(this.#net, this.#switches, reader, question).run();
    });

    this.#posts = findings.posts;
    this.#postsInDoubt = false;
    for (const view of newcomers) audience.add(view);
    for (const [view, ports] of findings.ports) {
      for (const [id, port] of ports) audience.note(view, id, port);
      view.update(ports, findings.items);
    }
    this.#onFindings(findings);
  }
}
