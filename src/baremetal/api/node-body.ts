import { policy } from '../../identity/index.ts';
import { nullable, optional, type Rule, strict, type Type, unsupportedField } from '../../platform/index.ts';
import type { NodeFields } from '../nodes/fields.ts';
import { INTERFACE_KINDS } from '../nodes/hardware-types.ts';
import { byInterface } from './node-view.ts';
import {
  defined,
  longText,
  objectField,
  readFlag,
  readObject,
  readUuid,
  shortText,
  uuidText,
  yesOrNo,
} from './wire.ts';

const text = optional(nullable(shortText));
const prose = optional(nullable(longText));
const mark = optional(nullable(yesOrNo));

const settable = {
  ...byInterface(() => text),
  name: text,
  description: prose,
  chassis_uuid: optional(nullable(uuidText)),
  driver_info: optional(objectField),
  properties: optional(objectField),
  extra: optional(objectField),
  resource_class: text,
  conductor_group: text,
  owner: text,
  lessee: text,
  instance_uuid: optional(nullable(uuidText)),
  instance_info: optional(objectField),
  maintenance: mark,
  retired: mark,
  retired_reason: prose,
  automated_clean: mark,
  network_data: unsupportedField('static addresses for the ramdisk', [null, {}]),
};

export const newNodeBody = strict({
  ...settable,
  driver: shortText,
  uuid: optional(nullable(uuidText)),
  console_enabled: unsupportedField('enabling a console while a node is created', [null, false]),
});

export const patchedNode = strict({
  ...settable,
  driver: optional(shortText),
  protected: mark,
  protected_reason: prose,
});

const { use, manage, administer } = policy.node;

/** All else is for admins. Whoever could change `driver_info` could have the BMC's password sent anywhere. */
const PATCH_RULES = new Map<string, Rule>([
  ['instance_info', use],
  ['extra', use],
  ['protected', use],
  ['protected_reason', use],
  ['instance_uuid', manage],
  ['description', manage],
  ['lessee', manage],
  ['maintenance', manage],
  ['retired', manage],
  ['retired_reason', manage],
]);

export function ruleToPatch(field: string, isReservable: boolean): Rule {
  // Nothing clears it between leases, so one lessee's would be the next one's to read.
  if (field === 'extra' && isReservable) return administer;
  return PATCH_RULES.get(field) ?? administer;
}

export function nodeFieldsOf(body: Type.Static<typeof patchedNode>): NodeFields {
  const { name, description, driver, resource_class, owner, lessee, protected_reason, retired_reason } = body;
  const interfaces = INTERFACE_KINDS.map((kind) => [kind, body[`${kind}_interface`]]);
  return defined({
    name,
    description,
    driver,
    resource_class,
    owner,
    lessee,
    protected_reason,
    retired_reason,
    interfaces: defined(Object.fromEntries(interfaces)),
    chassis_id: readUuid(body.chassis_uuid),
    instance_uuid: readUuid(body.instance_uuid),
    driver_info: readObject(body.driver_info),
    properties: readObject(body.properties),
    extra: readObject(body.extra),
    instance_info: readObject(body.instance_info),
    conductor_group: body.conductor_group === null ? '' : body.conductor_group?.toLowerCase(),
    maintenance: readFlag('maintenance', body.maintenance),
    protected: readFlag('protected', body.protected),
    retired: readFlag('retired', body.retired),
    automated_clean: body.automated_clean === null ? null : readFlag('automated_clean', body.automated_clean),
  });
}
