import { policy } from '../../identity/index.ts';
import {
  type Caller,
  nullable,
  optional,
  type Route,
  strict,
  Type,
  unsupportedField,
} from '../../platform/index.ts';
import {
  ipText,
  labelFields,
  labelsOf,
  ownerFields,
  shortText,
  standardRequest,
  standardView,
  wholeNumber,
  withoutName,
} from '../resource/fields.ts';
import { asFlag, asInteger, standardAttributes } from '../resource/list-query.ts';
import { Collection } from '../resource/routes.ts';
import type { Group } from './defaults.ts';
import type { Groups } from './groups.ts';
import { parseEthertype, parseMatch } from './match.ts';
import type { RuleRequest, Rules } from './rules.ts';
import type { RuleRow } from './store.ts';

const groupFields = { ...labelFields, stateful: unsupportedField('stateless security groups', [true]) };

const ruleSchema = strict({
  ...ownerFields,
  description: labelFields.description,
  security_group_id: shortText,
  direction: Type.Enum(['ingress', 'egress']),
  ethertype: optional(shortText),
  protocol: optional(Type.Union([shortText, Type.Integer(), Type.Null()])),
  port_range_min: optional(nullable(wholeNumber)),
  port_range_max: optional(nullable(wholeNumber)),
  remote_ip_prefix: optional(nullable(ipText)),
  remote_group_id: optional(nullable(shortText)),
  remote_address_group_id: unsupportedField('address groups', [null, '']),
});

function readRule(caller: Caller, fields: Type.Static<typeof ruleSchema>): RuleRequest {
  const namesProject = fields.project_id !== undefined || fields.tenant_id !== undefined;
  return {
    groupId: fields.security_group_id,
    projectId: namesProject ? standardRequest(caller, fields).projectId : undefined,
    description: fields.description,
    match: parseMatch(fields),
  };
}

function ruleView(rule: RuleRow): Record<string, unknown> {
  return {
    ...withoutName(standardView(rule)),
    security_group_id: rule.security_group_id,
    direction: rule.direction,
    ethertype: rule.ethertype,
    protocol: rule.protocol,
    port_range_min: rule.port_range_min,
    port_range_max: rule.port_range_max,
    remote_ip_prefix: rule.remote_ip_prefix,
    normalized_cidr: rule.normalized_cidr,
    remote_group_id: rule.remote_group_id,
    remote_address_group_id: null,
  };
}

function groupView(group: Group): Record<string, unknown> {
  return {
    ...standardView(group),
    stateful: true,
    shared: false,
    security_group_rules: group.rules.map(ruleView),
  };
}

export function groupRoutes(groups: Groups): Route[] {
  const collection = new Collection({
    name: 'security_group',
    rules: policy.securityGroup,
    view: groupView,
    attributes: {
      ...standardAttributes,
      stateful: { constant: 1, parse: asFlag },
      shared: { constant: 0, parse: asFlag },
    },
  });
  return [
    collection.list((caller, listing) => groups.list(caller, listing)),
    collection.show((caller, id) => groups.show(caller, id)),
    collection.create(strict({ ...groupFields, ...ownerFields }), standardRequest, (caller, requests) => {
      return groups.create(caller, requests);
    }),
    collection.update(strict(groupFields), (caller, id, fields) =>
      groups.update(caller, id, labelsOf(fields)),
    ),
    collection.delete((caller, id) => groups.delete(caller, id)),
  ];
}

export function ruleRoutes(rules: Rules): Route[] {
  const collection = new Collection({
    name: 'security_group_rule',
    rules: policy.securityGroup,
    view: ruleView,
    attributes: {
      ...withoutName(standardAttributes),
      security_group_id: {},
      direction: {},
      ethertype: { parse: (_field, text) => parseEthertype(text) },
      protocol: { parse: (_field, text) => text.toLowerCase() },
      port_range_min: { parse: asInteger },
      port_range_max: { parse: asInteger },
      remote_ip_prefix: {},
      normalized_cidr: {},
      remote_group_id: {},
      remote_address_group_id: { constant: null },
    },
  });
  return [
    collection.list((caller, listing) => rules.list(caller, listing)),
    collection.show((caller, id) => rules.show(caller, id)),
    collection.create(ruleSchema, readRule, (caller, requests) => rules.create(caller, requests)),
    collection.delete((caller, id) => rules.delete(caller, id)),
  ];
}
