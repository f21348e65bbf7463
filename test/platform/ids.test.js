import { expect, test } from 'vitest';
import { clusteredUuid, seedOf } from '../../src/platform/index.ts';

const UUID = /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/;

test.each([0, 1_023_999, 1_024_000, Date.UTC(2030, 0)])('an id made at %i is a UUID', (now) => {
  expect(clusteredUuid(now)).toMatch(UUID);
});

test('ids of one instant sort together, yet name different interfaces and seed different hosts', () => {
  const ids = Array.from({ length: 8 }, () => clusteredUuid(Date.UTC(2030, 0)));
  const distinct = (part) => new Set(ids.map(part)).size;
  expect(distinct((id) => id.slice(0, 3))).toBe(1);
  expect(distinct((id) => id.slice(0, 13))).toBe(8);
  expect(distinct(seedOf)).toBe(8);
});
