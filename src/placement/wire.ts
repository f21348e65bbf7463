import { canonicalUuid, type Microversion, Reply, Type } from '../platform/index.ts';
import { LARGEST_AMOUNT } from './model.ts';

export const PREFIX = '/placement';

export const UUID = Type.String({ format: 'loose-uuid' });
export const UUID_KEY = '^[0-9a-fA-F-]{36}$';
export const AMOUNT = Type.Integer({ minimum: 1, maximum: LARGEST_AMOUNT });
export const GENERATION = Type.Integer();
export const NAME_PATTERN = '^[A-Z0-9_]+$';
export const LONGEST_NAME = 255;
export const OWNER_ID = Type.String({ minLength: 1, maxLength: LONGEST_NAME });
/** Stands for the type of a consumer that was written without one. */
export const NO_CONSUMER_TYPE = 'unknown';
/** A query parameter of which every value is wanted. */
export const REPEATED = Type.Array(Type.String());

/** What is no UUID stays as it is, and names nothing. */
export function idOf(text: string): string {
  return canonicalUuid(text) ?? text;
}

export function providerPath(id: string): string {
  return `${PREFIX}/resource_providers/${id}`;
}

export function cacheHeaders(version: Microversion, modifiedAt: number): Record<string, string> {
  if (!version.atLeast('1.15')) return {};
  return { 'cache-control': 'no-cache', 'last-modified': new Date(modifiedAt).toUTCString() };
}

export function datedReply(version: Microversion, modifiedAt: number, body?: object): Reply {
  return new Reply({ headers: cacheHeaders(version, modifiedAt), body });
}
