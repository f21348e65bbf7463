import { Type } from '../platform/index.ts';
import { LARGEST_AMOUNT } from './model.ts';

export const UUID = Type.String({ format: 'uuid' });
export const AMOUNT = Type.Integer({ minimum: 1, maximum: LARGEST_AMOUNT });
export const RESOURCE_CLASS = Type.String({ pattern: '^[A-Z0-9_]+$', maxLength: 255 });

export const PREFIX = '/placement';

export function providerPath(id: string): string {
  return `${PREFIX}/resource_providers/${id}`;
}
