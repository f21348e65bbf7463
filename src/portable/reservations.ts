export type Condition = readonly [operator: string, property: string, value: string];

/** In Blazar's form: JSON, or empty for any machine. */
export function filterOf(conditions: readonly Condition[]): string {
  const terms = conditions.map(([operator, property, value]) => [operator, `$${property}`, value]);
  if (terms.length === 0) return '';
  return JSON.stringify(terms.length === 1 ? terms[0] : ['and', ...terms]);
}

/** The reservation that a lease asks for them with. */
export function wholeMachines(count: number, filter: string): object {
  const filters = { hypervisor_properties: '', resource_properties: filter };
  return { resource_type: 'physical:host', min: count, max: count, ...filters };
}
