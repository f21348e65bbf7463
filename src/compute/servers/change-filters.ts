import { badRequest, optional, parseInstant, Type } from '../../platform/index.ts';

export const INSTANT = Type.String({ format: 'date-time' });

export const CHANGE_FILTERS = {
  'changes-since': optional(INSTANT),
  'changes-before': optional(INSTANT, { since: '2.66' }),
};

export interface ChangeWindow {
  readonly changedSince: number | undefined;
  readonly changedBefore: number | undefined;
}

/** Times are shown in whole seconds, so one that a client copied covers that whole second. */
export function endOf(instant: number): number {
  return instant % 1000 === 0 ? instant + 999 : instant;
}

export function parseChangeFilters(query: {
  'changes-since'?: string;
  'changes-before'?: string;
}): ChangeWindow {
  const changedSince = parseInstant(query['changes-since'] ?? '');
  const before = parseInstant(query['changes-before'] ?? '');
  if (changedSince !== undefined && before !== undefined && before < changedSince) {
    throw badRequest('The value of changes-since must be less than or equal to changes-before.');
  }
  return { changedSince, changedBefore: before === undefined ? undefined : endOf(before) };
}
