import { optional, strict, Type } from '../../platform/index.ts';
import { ipText, uuid } from '../resource/fields.ts';
import type { AddressRequest } from './wishes.ts';

const fixedIp = strict({ subnet_id: optional(uuid), ip_address: optional(ipText) });

export const fixedIpsField = Type.Array(fixedIp, { maxItems: 64 });

export function readFixedIp(entry: Type.Static<typeof fixedIp>): AddressRequest {
  return { subnetId: entry.subnet_id, address: entry.ip_address };
}
