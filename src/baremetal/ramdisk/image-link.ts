import { hashToken } from '../../identity/index.ts';

/** The secret part of an image's URL. It ends with the token, and does not give it away. */
export function imageKeyOf(token: string): string {
  return hashToken(`image ${token}`);
}
