import { invalidField } from '../../platform/index.ts';
import { type DhcpOption, dhcpOptionFault, findDhcpOption } from '../../protocol/index.ts';

const FIELD = 'extra_dhcp_opts';
export const MAX_DHCP_OPTIONS = 64;

/** A null value removes the option. */
export type DhcpOptionChange = Omit<DhcpOption, 'value'> & { readonly value: string | null };

/** The same for an option's name and its number. */
function keyOf({ ipVersion, name }: DhcpOptionChange): string {
  const option = findDhcpOption(ipVersion, name);
  if (!option) throw invalidField(FIELD, `'${name}' is not a DHCPv${ipVersion} option.`);
  return `${ipVersion}/${option.code}`;
}

export function decodeDhcpOptions(column: string): DhcpOption[] {
  return JSON.parse(column);
}

/** Returns the column to store. Options that the changes do not name stay. */
export function mergeDhcpOptions(column: string, changes: readonly DhcpOptionChange[]): string {
  const options = new Map(decodeDhcpOptions(column).map((option) => [keyOf(option), option]));
  const changed = new Set<string>();
  for (const change of changes) {
    const { ipVersion, name, value } = change;
    const key = keyOf(change);
    if (changed.has(key)) throw invalidField(FIELD, `DHCPv${ipVersion} option ${name} is given twice.`);
    changed.add(key);
    if (value === null) {
      options.delete(key);
      continue;
    }
    const option = { ipVersion, name, value };
    const fault = dhcpOptionFault(option);
    if (fault !== undefined) throw invalidField(FIELD, fault);
    options.set(key, option);
  }
  if (options.size > MAX_DHCP_OPTIONS) throw invalidField(FIELD, `A port has at most ${MAX_DHCP_OPTIONS}.`);
  return JSON.stringify([...options.values()]);
}
