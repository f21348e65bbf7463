import { resourceClassOf } from '../../baremetal/index.ts';
import { dictionary, optional, Type } from '../../platform/index.ts';
import type { AdminCall } from '../client/berth-client.ts';
import { isRefusal } from '../client/http-client.ts';
import { expectShape } from '../client/reply-shape.ts';
import { type NodeClass, sizesOf } from './classes.ts';

const PATH = '/compute/v2.1/flavors';
/** The first version that lists extra specs with the flavors. */
const HEADERS = { 'openstack-api-version': 'compute 2.61' };

const FLAVOR = Type.Object({
  id: Type.String(),
  name: Type.String(),
  extra_specs: dictionary(Type.String()),
});
const PAGE = Type.Object({ flavors: Type.Array(FLAVOR), flavors_links: optional(Type.Unknown()) });

type Flavor = Type.Static<typeof FLAVOR>;

/** Also the mark of a flavor that an import made. */
function idFor(resourceClass: string): string {
  return `node-${resourceClassOf(resourceClass).toLowerCase().replace('custom_', '')}`;
}

/** A flavor with these specs takes one whole node of the class. */
export function classFlavor(resourceClass: string): { id: string; specs: Record<string, string> } {
  const specs = {
    [`resources:${resourceClassOf(resourceClass)}`]: '1',
    'resources:VCPU': '0',
    'resources:MEMORY_MB': '0',
    'resources:DISK_GB': '0',
  };
  return { id: idFor(resourceClass), specs };
}

/** The cloud's flavors, as they bear on resource classes. */
export class ClassFlavors {
  readonly #call: AdminCall;
  readonly #flavors: readonly Flavor[];

  private constructor(call: AdminCall, flavors: readonly Flavor[]) {
    this.#call = call;
    this.#flavors = flavors;
  }

  /** Nothing if the compute API is not served. */
  static async load(call: AdminCall): Promise<ClassFlavors | undefined> {
    const flavors: Flavor[] = [];
    const query = new URLSearchParams({ is_public: 'None' });
    try {
      while (true) {
        const reply = await call('GET', `${PATH}/detail?${query}`, undefined, HEADERS);
        const page = expectShape(PAGE, reply, `GET ${PATH}/detail`);
        flavors.push(...page.flavors);
        if (!page.flavors_links) return new ClassFlavors(call, flavors);
        query.set('marker', flavors.at(-1)?.id ?? '');
      }
    } catch (error) {
      if (isRefusal(error, 404)) return undefined;
      throw error;
    }
  }

  has(resourceClass: string): boolean {
    const spec = `resources:${resourceClassOf(resourceClass)}`;
    return this.#flavors.some(({ extra_specs: specs }) => specs[spec] === '1');
  }

  /** The name of a flavor that stands where the class's own would go. */
  obstacleTo(resourceClass: string): string | undefined {
    if (this.has(resourceClass)) return undefined;
    const others = this.#flavors.filter((flavor) => flavor !== this.#remnantOf(resourceClass));
    const isInTheWay = ({ id, name }: Flavor): boolean =>
      id === idFor(resourceClass) || name.toLowerCase() === resourceClass.toLowerCase();
    return others.find(isInTheWay)?.name;
  }

  /** It takes two requests, and after only the first the flavor would boot virtual machines. */
  async make(nodeClass: NodeClass): Promise<void> {
    const resourceClass = nodeClass.name;
    const { id, specs } = classFlavor(resourceClass);
    const remove = (): Promise<unknown> => this.#call('DELETE', `${PATH}/${id}`, undefined, HEADERS);
    if (this.#remnantOf(resourceClass)) await remove();
    await this.#call('POST', PATH, { flavor: { id, name: resourceClass, ...sizesOf(nodeClass) } }, HEADERS);
    try {
      await this.#call('POST', `${PATH}/${id}/os-extra_specs`, { extra_specs: specs }, HEADERS);
    } catch (error) {
      await remove().catch(() => undefined);
      throw error;
    }
  }

  /** What a run leaves if it is killed between the two requests. */
  #remnantOf(resourceClass: string): Flavor | undefined {
    return this.#flavors.find(
      ({ id, extra_specs: specs }) => id === idFor(resourceClass) && Object.keys(specs).length === 0,
    );
  }
}
