import { canonicalUuid, MAX_PAGE_SIZE, StartupError } from '../../platform/index.ts';
import type { AdminCall } from '../client/berth-client.ts';
import { expectShape } from '../client/reply-shape.ts';
import { explainNotServed, unlessMissing } from './refusals.ts';
import { hasEnded, type Lease, summarise } from './summary.ts';
import { LEASE_REPLY, LEASES_REPLY, PROGRESS_REPLY, type Progress, SLOTS_REPLY, type Slots } from './wire.ts';

const LEASES = '/reservation/v1/leases';
const PROGRESS = '/berth/v1/leases';
const SLOTS = '/berth/v1/slots';

function leaseIn(reply: unknown, method: string): Lease {
  return summarise(expectShape(LEASE_REPLY, reply, `${method} ${LEASES}`).lease);
}

/** The part of Blazar's API, and of Berth's additions to it, that the commands use. */
export class LeaseClient {
  readonly #call: AdminCall;

  constructor(call: AdminCall) {
    this.#call = call;
  }

  async slots(query: Readonly<Record<string, string>>): Promise<Slots> {
    const path = `${SLOTS}?${new URLSearchParams(query)}`;
    const reply = await this.#call('GET', path).catch(explainNotServed('reservation'));
    return expectShape(SLOTS_REPLY, reply, `GET ${SLOTS}`);
  }

  async create(body: object, idempotencyKey: string): Promise<Lease> {
    const headers = { 'idempotency-key': idempotencyKey };
    return leaseIn(
      await this.#call('POST', LEASES, body, headers).catch(explainNotServed('reservation')),
      'POST',
    );
  }

  async list(): Promise<Lease[]> {
    const leases: Lease[] = [];
    const query = new URLSearchParams({ limit: String(MAX_PAGE_SIZE) });
    while (true) {
      const reply = await this.#call('GET', `${LEASES}?${query}`).catch(explainNotServed('reservation'));
      const page = expectShape(LEASES_REPLY, reply, `GET ${LEASES}`).leases.map(summarise);
      leases.push(...page);
      const last = page[MAX_PAGE_SIZE - 1];
      if (!last) return leases;
      query.set('marker', last.id);
    }
  }

  /** Ended leases stay, so they count only if no other has the name: a nightly job can keep its name. */
  async named(nameOrId: string): Promise<Lease> {
    const id = canonicalUuid(nameOrId);
    const reply = id && (await this.#call('GET', `${LEASES}/${id}`).catch(unlessMissing));
    if (reply) return leaseIn(reply, 'GET');

    const namesakes = (await this.list()).filter(({ name }) => name === nameOrId);
    const current = namesakes.filter((lease) => !hasEnded(lease));
    const [lease, ...others] = current.length > 0 ? current : namesakes;
    if (!lease) throw new StartupError(`There is no lease with the name or id '${nameOrId}'.`);
    if (others.length === 0) return lease;
    const ids = [lease, ...others].map((each) => each.id).join(', ');
    throw new StartupError(`Several leases have the name '${nameOrId}'. Give one of their ids: ${ids}.`);
  }

  /** Nothing once the lease is deleted. */
  async progress(id: string): Promise<Progress | undefined> {
    const reply = await this.#call('GET', `${PROGRESS}/${id}`).catch(unlessMissing);
    return reply === undefined ? undefined : expectShape(PROGRESS_REPLY, reply, `GET ${PROGRESS}`).lease;
  }

  async update(id: string, change: object): Promise<Lease> {
    return leaseIn(await this.#call('PUT', `${LEASES}/${id}`, change), 'PUT');
  }

  /** A lease that is gone already counts as deleted, because a retry finds it so. */
  async delete(id: string): Promise<void> {
    await this.#call('DELETE', `${LEASES}/${id}`).catch(unlessMissing);
  }
}
