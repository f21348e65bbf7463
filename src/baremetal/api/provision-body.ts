import { policy } from '../../identity/index.ts';
import {
  badRequest,
  invalidField,
  type Microversion,
  nullable,
  optional,
  type Rule,
  strict,
  Type,
  versioned,
} from '../../platform/index.ts';
import { VERBS, type Verb } from '../provision/verbs.ts';
import { refuseAhead, type Since } from './versions.ts';
import { anyObject, shortText } from './wire.ts';

const { use, manage, administer } = policy.node;

/** A lessee has the machine while it is deployed. What comes between tenants is for its owner. */
export const VERB_RULES = {
  active: use,
  rebuild: use,
  deleted: use,
  rescue: use,
  unrescue: use,
  manage,
  provide: manage,
  inspect: manage,
  clean: manage,
  abort: manage,
  adopt: administer,
} as const satisfies Record<Verb, Rule>;

const VERBS_SINCE: Since = {
  manage: '1.4',
  provide: '1.4',
  inspect: '1.6',
  abort: '1.13',
  clean: '1.15',
  adopt: '1.17',
  rescue: '1.38',
  unrescue: '1.38',
};

export const stepFields = {
  interface: Type.Enum(['bios', 'deploy', 'management', 'power', 'raid', 'vendor']),
  step: Type.String({ minLength: 1, maxLength: 255 }),
};

const configDriveFiles = strict({
  meta_data: optional(anyObject),
  network_data: optional(anyObject),
  user_data: optional(Type.Union([Type.String(), anyObject, Type.Array(Type.Unknown()), Type.Null()])),
  vendor_data: optional(anyObject, { since: '1.59' }),
});

export const provisionBody = strict({
  target: Type.Enum(VERBS),
  configdrive: optional(
    Type.Union([Type.String(), Type.Null(), versioned(configDriveFiles, { since: '1.56' })]),
  ),
  clean_steps: optional(nullable(Type.Array(strict({ ...stepFields, args: optional(anyObject) })))),
  rescue_password: optional(nullable(shortText)),
});

export function checkProvisionBody(body: Type.Static<typeof provisionBody>, version: Microversion): void {
  const { target, configdrive, clean_steps: cleanSteps, rescue_password: password } = body;
  refuseAhead(version, VERBS_SINCE, [target]);
  const withDrive = version.atLeast('1.35') ? ['active', 'rebuild'] : ['active'];
  if (configdrive && !withDrive.includes(target)) {
    throw badRequest(`A config drive goes only with the target ${withDrive.join(' or ')}.`);
  }
  if (typeof configdrive === 'string' && !/^(https?:\/\/\S+|[A-Za-z0-9+/=\s]*)$/.test(configdrive)) {
    throw invalidField('configdrive', 'It is neither an object, an HTTP URL nor base64.');
  }
  if ((target === 'clean') !== Boolean(cleanSteps?.length)) {
    throw badRequest('The target clean needs clean_steps, and no other target takes them.');
  }
  if ((target === 'rescue') !== Boolean(password?.trim())) {
    throw badRequest('The target rescue needs a rescue_password, and no other target takes one.');
  }
}
