import { type ApiError, conflict } from '../platform/index.ts';

/** What clients match from microversion 1.23 on. */
export const CODES = {
  undefined: 'placement.undefined_code',
  concurrentUpdate: 'placement.concurrent_update',
  duplicateName: 'placement.duplicate_name',
  inventoryInUse: 'placement.inventory.inuse',
  providerInUse: 'placement.resource_provider.inuse',
  providerIsParent: 'placement.resource_provider.cannot_delete_parent',
  providerNotFound: 'placement.resource_provider.not_found',
  duplicateKey: 'placement.query.duplicate_key',
  badValue: 'placement.query.bad_value',
  missingValue: 'placement.query.missing_value',
  workLimit: 'berth.query.work_limit',
} as const;

/** The client read an older generation, and should read again and retry. */
export function staleGeneration(message: string): ApiError {
  return conflict(message, CODES.concurrentUpdate);
}
