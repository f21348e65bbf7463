import { badRequest } from '../../platform/index.ts';
import type { HostRule } from '../../protocol/index.ts';
import { ADDRESS_BITS, formatAddress, formatBlock, parseAddress, parseBlock } from '../ip.ts';
import { hasPorts, isIcmp, PROTOCOLS_WITH_PORTS, parseProtocol, protocolNumber } from './protocols.ts';
import type { RuleMatch } from './schema.ts';

const HIGHEST_PORT = 65535;
const HIGHEST_ICMP_VALUE = 255;

type Ethertype = RuleMatch['ethertype'];
type PortRange = Pick<RuleMatch, 'port_range_min' | 'port_range_max'>;
type Prefix = Pick<RuleMatch, 'remote_ip_prefix' | 'normalized_cidr'>;

/** A rule as its author wrote it. */
export interface MatchFields {
  readonly direction: RuleMatch['direction'];
  readonly ethertype?: string;
  readonly protocol?: string | number | null;
  readonly port_range_min?: string | number | null;
  readonly port_range_max?: string | number | null;
  readonly remote_ip_prefix?: string | null;
  readonly remote_group_id?: string | null;
}

export function parseEthertype(text: string): Ethertype {
  const ethertype = (['IPv4', 'IPv6'] as const).find((known) => known.toLowerCase() === text.toLowerCase());
  if (ethertype) return ethertype;
  const message = `Security group rule for ethertype '${text}' not supported. Allowed values are IPv4 and IPv6.`;
  throw badRequest(message, 'SecurityGroupRuleInvalidEtherType');
}

function invalidPort(port: string | number): Error {
  return badRequest(`Invalid value for port ${port}`, 'SecurityGroupInvalidPortValue');
}

function parsePort(given: string | number | null = null): number | null {
  if (given === null) return null;
  const port = Number(given);
  if (port < 0 || port > HIGHEST_PORT) throw invalidPort(given);
  return port;
}

function checkPorts(first: number | null, last: number | null): void {
  if (first === 0 || last === 0) throw invalidPort(0);
  if (first === null || last === null || first > last) {
    const message = 'For TCP/UDP protocols, port_range_min must be <= port_range_max';
    throw badRequest(message, 'SecurityGroupInvalidPortRange');
  }
}

function checkIcmp(type: number | null, code: number | null): void {
  const values = { 'type (port_range_min)': type, 'code (port_range_max)': code };
  for (const [what, value] of Object.entries(values)) {
    if (value === null || value <= HIGHEST_ICMP_VALUE) continue;
    const message = `Invalid value for ICMP ${what} ${value}. It must be 0 to ${HIGHEST_ICMP_VALUE}.`;
    throw badRequest(message, 'SecurityGroupInvalidIcmpValue');
  }
  if (type === null) {
    const message = `ICMP code (port-range-max) ${code} is provided but ICMP type (port-range-min) is missing.`;
    throw badRequest(message, 'SecurityGroupMissingIcmpType');
  }
}

function parseRange(fields: MatchFields, protocol: string | null): PortRange {
  const [min, max] = [parsePort(fields.port_range_min), parsePort(fields.port_range_max)];
  const isEverything = (min === null && max === null) || (min === 1 && max === HIGHEST_PORT);
  if (isEverything) return { port_range_min: null, port_range_max: null };

  if (protocol === null) {
    const message = 'Must also specify protocol if port range is given.';
    throw badRequest(message, 'SecurityGroupProtocolRequiredWithPorts');
  }
  if (hasPorts(protocol)) checkPorts(min, max);
  else if (isIcmp(protocol)) checkIcmp(min, max);
  else {
    const hint = `Ports are only supported for ${PROTOCOLS_WITH_PORTS.join(', ')}.`;
    const message = `Ports cannot be specified for protocol ${protocol}. ${hint}`;
    throw badRequest(message, 'SecurityGroupInvalidProtocolForPort');
  }
  return { port_range_min: min, port_range_max: max };
}

/** A bare address stands for itself alone. */
function parsePrefix(text: string | null | undefined, ethertype: Ethertype): Prefix {
  if (!text) return { remote_ip_prefix: null, normalized_cidr: null };
  const field = 'remote_ip_prefix';
  const address = parseAddress(text.replace(/\/.*/s, ''), field);
  const block = parseBlock(text.includes('/') ? text : `${text}/${ADDRESS_BITS[address.version]}`, field);
  if (ethertype !== `IPv${block.version}`) {
    const message = `Conflicting value ethertype ${ethertype} for CIDR ${text}`;
    throw badRequest(message, 'SecurityGroupRuleParameterConflict');
  }
  return {
    remote_ip_prefix: `${formatAddress(address)}/${block.prefixLength}`,
    normalized_cidr: formatBlock(block),
  };
}

export function parseMatch(fields: MatchFields): RuleMatch {
  const ethertype = parseEthertype(fields.ethertype ?? 'IPv4');
  const protocol = parseProtocol(fields.protocol ?? null, ethertype);
  if (fields.remote_ip_prefix && fields.remote_group_id) {
    const message = 'Only one of remote_ip_prefix or remote_group_id may be provided.';
    throw badRequest(message, 'SecurityGroupMultipleRemoteEntites');
  }
  return {
    direction: fields.direction,
    ethertype,
    protocol,
    ...parseRange(fields, protocol),
    ...parsePrefix(fields.remote_ip_prefix, ethertype),
    remote_group_id: fields.remote_group_id || null,
  };
}

export function hostRule(match: RuleMatch): HostRule {
  const { protocol, port_range_min: min, port_range_max: max, normalized_cidr: cidr } = match;
  return {
    direction: match.direction,
    ipVersion: match.ethertype === 'IPv4' ? 4 : 6,
    protocol: protocolNumber(protocol),
    ports: min !== null && max !== null && hasPorts(protocol) ? { first: min, last: max } : null,
    icmp: min !== null && isIcmp(protocol) ? { type: min, code: max } : null,
    remoteCidr: cidr?.endsWith('/0') ? null : cidr,
    remoteGroupId: match.remote_group_id,
  };
}

/** Equal for rules that let the same packets through, however they are spelled. */
export function matchKey(match: RuleMatch): string {
  return JSON.stringify(hostRule(match));
}
