import { STANDARD_TRAITS } from '../../placement/index.ts';
import { badRequest, invalidField, type Transaction } from '../../platform/index.ts';
import { chassisRecords } from '../chassis/store.ts';
import { checkName } from '../names.ts';
import { claimKeys, lockKey } from '../records.ts';
import type { InterfaceChoices } from './interfaces.ts';
import type { Node, NodeChange } from './node.ts';

const MAX_TRAITS = 50;
const LONGEST_CLASS = 80;

/** What an operator may say of a node. */
export interface NodeFields
  extends Pick<
    NodeChange,
    | 'name'
    | 'description'
    | 'chassis_id'
    | 'driver_info'
    | 'properties'
    | 'extra'
    | 'resource_class'
    | 'traits'
    | 'conductor_group'
    | 'owner'
    | 'lessee'
    | 'instance_uuid'
    | 'instance_info'
    | 'maintenance'
    | 'maintenance_reason'
    | 'protected'
    | 'protected_reason'
    | 'retired'
    | 'retired_reason'
    | 'automated_clean'
  > {
  readonly driver?: string;
  readonly interfaces?: InterfaceChoices;
}

export function checkTrait(trait: string, field = 'traits'): void {
  if (/^CUSTOM_[A-Z0-9_]{1,248}$/.test(trait) || STANDARD_TRAITS.includes(trait)) return;
  throw invalidField(
    field,
    `'${trait}' is neither a standard trait nor CUSTOM_ and up to 248 capitals, digits and underscores.`,
  );
}

/** Such an object throws wherever it is read as text or as a number. */
function shadowsToString(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return Object.hasOwn(value, 'toString') || Object.values(value).some(shadowsToString);
}

function checkValues(fields: NodeFields): void {
  const { resource_class: resourceClass, traits = [], conductor_group: group = '' } = fields;
  checkName(fields.name);
  if (resourceClass === '' || (resourceClass?.length ?? 0) > LONGEST_CLASS) {
    throw invalidField('resource_class', `It must have 1 to ${LONGEST_CLASS} characters.`);
  }
  for (const trait of traits) checkTrait(trait);
  if (traits.length > MAX_TRAITS) throw invalidField('traits', `A node can have at most ${MAX_TRAITS}.`);
  if (!/^[\w.-]{0,255}$/.test(group)) {
    throw invalidField('conductor_group', 'It must be up to 255 letters, digits and the marks - . _');
  }
  for (const field of ['driver_info', 'properties', 'instance_info'] as const) {
    if (shadowsToString(fields[field])) throw invalidField(field, 'The key toString is not allowed.');
  }
  if (fields.instance_info?.configdrive !== undefined) {
    throw invalidField('instance_info', 'Send the config drive with the request that deploys the node.');
  }
}

function checkReasons(fields: NodeFields, node: Node | undefined): void {
  for (const mark of ['protected', 'retired'] as const) {
    if (fields[`${mark}_reason`] && !(fields[mark] ?? node?.[mark])) {
      throw badRequest(`The ${mark}_reason field can only be set when ${mark} is true.`);
    }
  }
}

/** The checks that a new node and a changed one share. The fields are those that differ from `node`. */
export async function checkFields(
  tx: Transaction,
  fields: NodeFields & { readonly id?: string | undefined },
  node?: Node,
): Promise<void> {
  checkValues(fields);
  checkReasons(fields, node);
  const { id, name, chassis_id: chassisId } = fields;
  await claimKeys(tx, { table: 'nodes', noun: 'node' }, { id, name });
  if (!chassisId) return;
  await lockKey(tx, 'chassis', 'id', chassisId, 'shared');
  if (!(await chassisRecords.find(tx, chassisId)))
    throw badRequest(chassisRecords.missing(chassisId).message);
}
