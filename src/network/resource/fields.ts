import {
  badRequest,
  type Caller,
  invalidField,
  isoSeconds,
  optional,
  projectOf,
  Type,
  unsupportedField,
} from '../../platform/index.ts';
import type { StandardColumns } from './columns.ts';
import type { Labels, StandardRequest } from './standard.ts';
import { decodeTags } from './tags.ts';

export const shortText = Type.String({ maxLength: 255 });
export const uuid = Type.String({ format: 'uuid' });
export const projectIdText = Type.String({ minLength: 1, maxLength: 255 });

/** Long enough for any address or CIDR. The use case parses it. */
export const ipText = Type.String({ maxLength: 64 });

/** The `openstack` client sends some numbers as text. */
export const wholeNumber = Type.Union([
  Type.Integer(),
  Type.String({ pattern: '^-?[0-9]{1,15}$', description: 'a whole number' }),
]);

export function readWholeNumber(
  field: string,
  value: number | string | null | undefined,
  min: number,
  max: number,
): number | undefined {
  if (value === undefined || value === null) return undefined;
  const number = Number(value);
  if (number < min || number > max) throw invalidField(field, `${value} is not from ${min} to ${max}.`);
  return number;
}

export const labelFields = { name: optional(shortText), description: optional(shortText) };
export const ownerFields = { project_id: optional(projectIdText), tenant_id: optional(projectIdText) };

/** What both a network and a port may be asked for upstream. */
export const unsupportedLinkFields = {
  qos_policy_id: unsupportedField('QoS policies', [null]),
  dns_domain: unsupportedField('DNS integration', ['']),
};

export function labelsOf({ name, description }: Labels): Labels {
  return { name, description };
}

export function standardRequest(
  caller: Caller,
  fields: Labels & { project_id?: string; tenant_id?: string },
): StandardRequest {
  const projectId = fields.project_id ?? fields.tenant_id ?? projectOf(caller);
  if (fields.tenant_id !== undefined && fields.tenant_id !== projectId) {
    throw badRequest("'project_id' and 'tenant_id' do not match.");
  }
  return { ...labelsOf(fields), projectId };
}

/** For the view or the attributes of a resource that has no name. */
export function withoutName<Value>({ name: _name, ...others }: Record<string, Value>): Record<string, Value> {
  return others;
}

export function standardView(row: StandardColumns): Record<string, unknown> {
  return {
    id: row.id,
    name: row.name,
    description: row.description,
    project_id: row.project_id,
    tenant_id: row.project_id,
    tags: decodeTags(row.tags),
    revision_number: row.revision_number,
    created_at: isoSeconds(row.created_at),
    updated_at: isoSeconds(row.updated_at),
  };
}
