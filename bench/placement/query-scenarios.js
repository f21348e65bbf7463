import { randomUUID } from 'node:crypto';
import { range } from '../tasks.js';
import { candidateCase } from './candidate-case.js';
import { customName, granted, provider } from './providers.js';

const disk = (i) => 20 + (i % 1000);

export const HOST_INVENTORIES = {
  VCPU: { total: 64, allocation_ratio: 4 },
  MEMORY_MB: { total: 262144, reserved: 4096 },
  DISK_GB: { total: 4000 },
};

/** A query for one host. Those of `hosts` that are not `full` and that `accepts` takes must be the answer. */
export function hostCase({ name, hosts, limit, filter = '', accepts = () => true, heavy }) {
  const fitting = new Set(hosts.filter((host) => !host.full && accepts(host)).map((host) => host.uuid));
  const fits = (candidate, uuid, i) => fitting.has(uuid) && granted(candidate, uuid, 'DISK_GB') === disk(i);
  return candidateCase({
    name,
    providers: hosts,
    limit,
    heavy,
    matches: fitting.size,
    query: (i) => `resources=VCPU:4,MEMORY_MB:8192,DISK_GB:${disk(i)}${filter}`,
    isValid: (candidate, i) => Object.keys(candidate.allocations).every((uuid) => fits(candidate, uuid, i)),
  });
}

export function flat({ hosts: count }) {
  const zones = range(4).map(() => randomUUID());
  const hosts = range(count).map((i) =>
    provider(`host-${i}`, {
      inventories: HOST_INVENTORIES,
      traits: i % 3 === 0 ? ['HW_CPU_X86_AVX2', 'STORAGE_DISK_SSD'] : ['HW_CPU_X86_AVX2'],
      aggregates: [zones[i % zones.length]],
      full: i % 10 === 0,
      used: i % 2 === 0 && { VCPU: i % 10 === 0 ? 256 : 32, MEMORY_MB: 65536, DISK_GB: 500 },
    }),
  );
  const filter = `&required=STORAGE_DISK_SSD&member_of=in:${zones[0]},${zones[1]}`;
  const accepts = (host) => host.traits.includes('STORAGE_DISK_SSD') && zones.indexOf(host.aggregates[0]) < 2;
  const cases = [1000, 10].flatMap((limit) => [
    hostCase({ name: `${count} hosts, limit=${limit}`, hosts, limit }),
    hostCase({ name: `${count} hosts, trait+member_of, limit=${limit}`, hosts, limit, filter, accepts }),
  ]);
  return { providers: hosts, cases };
}

/** A root with the disk, two NUMA cells, and two NICs in each cell. */
function hostTree(name, zone, device) {
  const root = provider(name, { inventories: { DISK_GB: { total: 4000 } }, aggregates: [zone] });
  const tree = [root];
  for (const n of range(2)) {
    const cell = provider(`${name}-numa-${n}`, {
      parent: root,
      traits: ['HW_NUMA_ROOT'],
      inventories: { VCPU: { total: 32 }, MEMORY_MB: { total: 131072 } },
    });
    const nic = { parent: cell, inventories: { [device]: { total: 8 } } };
    tree.push(cell, provider(`${name}-nic-${n}-0`, nic), provider(`${name}-nic-${n}-1`, nic));
  }
  return tree;
}

export function nested({ trees }) {
  const device = customName('VF');
  const zone = randomUUID();
  const providers = range(trees).flatMap((t) => hostTree(`tree-${t}`, zone, device));
  const byUuid = new Map(providers.map((node) => [node.uuid, node]));

  function treeCase({ name, groups, perTree, accepts }) {
    return candidateCase({
      name: `${trees} trees, ${name}`,
      providers,
      limit: 1000,
      matches: trees * perTree,
      query: (i) => `resources=DISK_GB:${disk(i)}&member_of=${zone}&${groups}`,
      isValid: (candidate, i) =>
        granted(candidate, candidate.mappings[''][0], 'DISK_GB') === disk(i) &&
        accepts((group) => byUuid.get(candidate.mappings[group][0])),
    });
  }

  const cpu = (group) => `resources${group}=VCPU:4,MEMORY_MB:8192&required${group}=HW_NUMA_ROOT`;
  const cases = [
    treeCase({
      name: 'two cells, isolate',
      groups: `${cpu('_A')}&${cpu('_B')}&group_policy=isolate`,
      perTree: 2,
      accepts: (of) => of('_A') !== of('_B') && of('_A').parent === of('') && of('_B').parent === of(''),
    }),
    treeCase({
      name: 'cell+NIC, same_subtree',
      groups: `${cpu('_A')}&resources_N=${device}:1&same_subtree=_A,_N&group_policy=none`,
      perTree: 4,
      accepts: (of) => of('_N').parent === of('_A') && of('_A').parent === of(''),
    }),
  ];
  return { providers, cases };
}

export function wide() {
  const device = customName('GPU');
  const root = provider('wide');
  const gpu = { parent: root, inventories: { [device]: { total: 1 } } };
  const children = range(8).map((i) => provider(`wide-${i}`, gpu));
  const providers = [root, ...children];

  function deviceCase(groups) {
    const suffixes = (i) => range(groups).map((group) => `_${i}_${group}`);
    const asks = (i) => suffixes(i).map((suffix) => `resources${suffix}=${device}:1`);
    return candidateCase({
      name: `8 devices, ${groups} groups`,
      providers,
      limit: 1000,
      heavy: true,
      matches: range(groups).reduce((orderings, i) => orderings * (children.length - i), 1),
      query: (i) => `${asks(i).join('&')}&group_policy=none`,
      isValid: (candidate, i) =>
        Object.keys(candidate.allocations).length === groups &&
        suffixes(i).every((suffix) => granted(candidate, candidate.mappings[suffix]?.[0], device) === 1),
    });
  }
  return { providers, cases: [deviceCase(6), deviceCase(8)] };
}
