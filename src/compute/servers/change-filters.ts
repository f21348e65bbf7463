import { badRequest, optional, parseInstant, Type } from '../../platform/index.ts';

const INSTANT = Type.String({ format: 'date-time' });

export const CHANGE_FILTERS = {
  'changes-since': optional(INSTANT),
  'changes-before': optional(INSTANT, { since: '2.66' }),
};

export interface ChangeWindow {
  readonly changedSince: number | undefined;
  readonly changedBefore: number | undefined;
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
  // Times are shown in whole seconds, so a bound that a client copied from one covers that whole second.
  const changedBefore = before !== undefined && before % 1000 === 0 ? before + 999 : before;
  return { changedSince, changedBefore };
}
