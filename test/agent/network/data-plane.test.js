import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import pino from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkedBlock } from '../../../src/agent/network/checked.ts';
import { Faults } from '../../../src/agent/network/faults.ts';
import { renderRuleset } from '../../../src/agent/network/firewall/ruleset.ts';
import { amendment, replacement } from '../../../src/agent/network/firewall/tables.ts';
import { renumber } from '../../../src/agent/network/numbering.ts';
import { Rounds } from '../../../src/agent/network/rounds.ts';
import { desire, SavedState } from '../../../src/agent/network/saved-state.ts';
import { applyNetworkUpdate, emptyNetworkState } from '../../../src/protocol/index.ts';
import { portOf, ruleOf, segmentOf, tapName } from '../../system/lab/network-state.js';
import { scratchDir } from '../qemu/scratch.js';

const [SEGMENT, PORT, GROUP] = Array.from({ length: 3 }, () => randomUUID());

function desired({ rule = { remoteGroupId: GROUP }, port, member = '10.0.0.1' } = {}) {
  const security = { groupIds: [GROUP], addressPairs: [] };
  const changes = {
    segments: { [SEGMENT]: segmentOf(SEGMENT, { type: 'vxlan', id: 1 }) },
    ports: { [PORT]: portOf(SEGMENT, 'fa:16:3e:00:00:01', [], { security, ...port }) },
    groups: { [GROUP]: { rules: [ruleOf('ingress', rule)] } },
    members: { [PORT]: { groupIds: [GROUP], addresses: [member] } },
  };
  const state = emptyNetworkState();
  applyNetworkUpdate(state, { sequence: 0, changes });
  return desire(state, undefined);
}

const render = (parts, ports = new Faults()) =>
  renderRuleset(desired(parts), undefined, { segments: new Faults(), ports });

test.each([
  { port: { macAddress: 'oops' } },
  { port: { addresses: [{ address: 'fe80::1%oops' }] } },
  { member: 'oops.example' },
  { rule: { remoteCidr: '10.0.0.0/8 oops' } },
  { rule: { remoteGroupId: 'oops' } },
  { rule: { protocol: 'oops' } },
  { rule: { ipVersion: 'oops' } },
  { rule: { protocol: 6, ports: { first: 1, last: 'oops' } } },
  { rule: { protocol: 1, icmp: { type: 8, code: 'oops' } } },
  { rule: { remoteCidr: 'fd00::/8' } },
])('a port with %j is at fault, and left out of the ruleset', (parts) => {
  const faults = new Faults();
  const script = replacement(render(parts, faults));
  expect([...faults.keys()]).toEqual([PORT]);
  expect(script).not.toContain('oops');
  expect(script).not.toContain(tapName(PORT));
});

test('a change of members rewrites only their set', () => {
  expect(amendment(render(), render())).toBe('');
  const script = amendment(render(), render({ member: '10.0.0.2' }));
  expect(script.match(/^(chain|set) [a-z]+/gm)).toEqual(['set members']);
});

test.each([
  ['10.0.0.9/24', '10.0.0.0/24'],
  ['10.0.0.9/32', '10.0.0.9'],
  ['FD00:0::1/0', '::/0'],
  ['::10.0.0.1', '::a00:1'],
  ['::ffff:10.0.0.1', '::ffff:a00:1'],
])('%s is spelled %s', (given, text) => {
  expect(checkedBlock(given).text).toBe(text);
});

test('numbers are kept, are not reused at once, and go round those in use', () => {
  const next = renumber({ byId: { kept: 1, gone: 2 }, latest: 65534 }, ['a', 'kept', 'b']);
  expect(next.byId).toEqual({ a: 65535, kept: 1, b: 2 });
  expect(renumber(next, ['c']).byId).toEqual({ c: 3 });
});

test('a saved state comes back, and a damaged one is as good as none', async () => {
  const dir = scratchDir();
  const saved = new SavedState(dir, pino({ enabled: false }));
  await saved.save(desired());
  expect(await saved.load()).toEqual(desired());
  writeFileSync(path.join(dir, 'state.json'), '{"items');
  expect(await saved.load()).toBeUndefined();
});

test('requests share a round, a fault is retried, and a timer asks for a thorough one', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const seen = [];
  const rounds = new Rounds(async (thorough) => seen.push(thorough) > 1);
  await Promise.all([rounds.request(), rounds.request(), rounds.request()]);
  expect(seen).toEqual([false]);
  await vi.advanceTimersByTimeAsync(30_000);
  expect(seen).toEqual([false, false, true]);
  await rounds.close();
});
