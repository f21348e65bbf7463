import { isIP } from 'node:net';
import { invalidField, Type } from '../../platform/index.ts';

// Fields that a create, an update and a rebuild share.

export const USER_DATA = Type.String({
  maxLength: 65_535,
  pattern: '^[A-Za-z0-9+/\\s]*(=\\s*){0,2}$',
  description: 'base64',
});

export function checkUserData(encoded: string | null | undefined): void {
  if (encoded && encoded.replace(/\s/g, '').length % 4 !== 0) {
    throw invalidField('user_data', 'The value is not base64');
  }
}

export function checkAccessIps(wire: { accessIPv4?: string; accessIPv6?: string }): void {
  for (const version of [4, 6] as const) {
    const address = wire[`accessIPv${version}`];
    if (address !== undefined && isIP(address) !== version) {
      throw invalidField(`accessIPv${version}`, `'${address}' is not such an address`);
    }
  }
}
