import { type Group, NO_TERMS, type Query, type Terms } from '../search/query.ts';

/** One thing that a query asks for. */
export interface Requirement {
  /** As it would be written in a query. */
  readonly text: string;
  readonly resource?: { readonly resourceClass: string; readonly amount: number };
  addTo(query: Query): Query;
}

/** The same slots, with nothing asked of them. Every tree meets it. */
export function relaxed(query: Query): Query {
  const groups = query.groups.map(({ suffix, resources }) => {
    const nothing = new Map([...resources.keys()].map((resourceClass) => [resourceClass, 0]));
    return { suffix, resources: nothing, traits: NO_TERMS, aggregates: NO_TERMS, inTree: undefined };
  });
  return {
    ...query,
    groups,
    rootTraits: NO_TERMS,
    isolate: false,
    sameSubtrees: [],
    oneProviderPerTree: false,
  };
}

function termRequirements(
  key: string,
  { required, forbidden }: Terms,
  change: (query: Query, extend: (terms: Terms) => Terms) => Query,
): Requirement[] {
  const wanted = required.map(
    (names): Requirement => ({
      text: `${key}=${names.length > 1 ? 'in:' : ''}${names.join()}`,
      addTo: (query) => change(query, (terms) => ({ ...terms, required: [...terms.required, names] })),
    }),
  );
  const unwanted = forbidden.map(
    (name): Requirement => ({
      text: `${key}=!${name}`,
      addTo: (query) => change(query, (terms) => ({ ...terms, forbidden: [...terms.forbidden, name] })),
    }),
  );
  return [...wanted, ...unwanted];
}

function changeGroup(query: Query, suffix: string, change: (group: Group) => Partial<Group>): Query {
  const groups = query.groups.map((group) =>
    group.suffix === suffix ? { ...group, ...change(group) } : group,
  );
  return { ...query, groups };
}

function filtersOf(group: Group): Requirement[] {
  const { suffix, inTree } = group;
  const labels = (key: string, field: 'traits' | 'aggregates'): Requirement[] =>
    termRequirements(key + suffix, group[field], (query, extend) => {
      return changeGroup(query, suffix, (current) => ({ [field]: extend(current[field]) }));
    });
  const confinement: Requirement = {
    text: `in_tree${suffix}=${inTree}`,
    addTo: (query) => changeGroup(query, suffix, () => ({ inTree })),
  };
  return [
    ...(inTree ? [confinement] : []),
    ...labels('member_of', 'aggregates'),
    ...labels('required', 'traits'),
  ];
}

function amountsOf({ suffix, resources }: Group): Requirement[] {
  return [...resources].map(([resourceClass, amount]) => ({
    text: `resources${suffix}=${resourceClass}:${amount}`,
    resource: { resourceClass, amount },
    addTo: (query) =>
      changeGroup(query, suffix, (group) => ({
        resources: new Map(group.resources).set(resourceClass, amount),
      })),
  }));
}

/** All that turns `relaxed(query)` back into the query: filters, then amounts, then what spans groups. */
export function requirementsOf(query: Query): Requirement[] {
  const requirements = [
    ...termRequirements('root_required', query.rootTraits, (current, extend) => {
      return { ...current, rootTraits: extend(current.rootTraits) };
    }),
    ...query.groups.flatMap(filtersOf),
    ...query.groups.flatMap(amountsOf),
  ];
  for (const suffixes of query.sameSubtrees) {
    requirements.push({
      text: `same_subtree=${suffixes.join()}`,
      addTo: (current) => ({ ...current, sameSubtrees: [...current.sameSubtrees, suffixes] }),
    });
  }
  if (query.isolate) {
    requirements.push({ text: 'group_policy=isolate', addTo: (current) => ({ ...current, isolate: true }) });
  }
  if (query.oneProviderPerTree) {
    requirements.push({
      text: 'one provider of a tree, before microversion 1.29',
      addTo: (current) => ({ ...current, oneProviderPerTree: true }),
    });
  }
  return requirements;
}
