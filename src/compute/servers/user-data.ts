import { invalidField, Type } from '../../platform/index.ts';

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
