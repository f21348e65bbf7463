import { invalidField, nullable, optional, Type, unsupportedField } from '../../platform/index.ts';
import type { PortRow } from '../ports/store.ts';
import { shortText } from '../resource/fields.ts';
import type { VnicType } from '../schema.ts';
import type { BindingChange } from './by-hand.ts';

const LONGEST_PROFILE = 4095;

export const profileField = optional(nullable(Type.Record(Type.String(), Type.Unknown())));
export const vnicTypeField = unsupportedField('vnic types other than normal', ['normal']);

export const bindingFields = {
  'binding:host_id': optional(nullable(shortText)),
  'binding:vnic_type': unsupportedField('vnic types other than normal and baremetal', [
    'normal',
    'baremetal',
  ]),
  'binding:profile': profileField,
};

export function readProfile(profile: object | null | undefined): object | undefined {
  if (JSON.stringify(profile ?? {}).length > LONGEST_PROFILE) {
    throw invalidField('binding:profile', `It is longer than ${LONGEST_PROFILE} characters as JSON.`);
  }
  return profile === null ? {} : profile;
}

export function readBindingChange(fields: Type.Static<Type.TObject<typeof bindingFields>>): BindingChange {
  const host = fields['binding:host_id'];
  const vnicType = fields['binding:vnic_type'] as VnicType | undefined;
  return { host: host === '' ? null : host, vnicType, profile: readProfile(fields['binding:profile']) };
}

export function vifDetails(binding: Pick<PortRow, 'host' | 'failure' | 'vif_details'>): object {
  if (binding.failure === null) return JSON.parse(binding.vif_details ?? '{}');
  return { failure_reason: `Cannot bind on ${binding.host}: ${binding.failure}.` };
}

/** The fields of a port that only operators see. */
export function bindingView(port: PortRow): Record<string, unknown> {
  const fault = port.wiring_fault === null ? {} : { wiring_fault: port.wiring_fault };
  return {
    'binding:host_id': port.host ?? '',
    'binding:vif_type': port.vif_type ?? 'unbound',
    'binding:vif_details': { ...vifDetails(port), ...fault },
    'binding:profile': JSON.parse(port.profile ?? '{}'),
  };
}
