// What fuzzing and flooding an agent's socket have found.
import { randomUUID } from 'node:crypto';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { GuestNews } from '../../src/fleet/guest-news.ts';
import { MOST_PORT_REPORTS_A_MINUTE } from '../../src/fleet/link.ts';
import { notePorts } from '../../src/fleet/reports.ts';
import { eventually, startCloud } from '../support/cloud.js';
import { HandMadeAgent, REPORT } from './hand-made-agent.js';

async function start() {
  const faults = [];
  const log = pino({ level: 'warn' }, { write: (line) => faults.push(JSON.parse(line).fault) });
  const cloud = await startCloud({ hosts: 0, log });
  return { ...cloud, faults, agent: await HandMadeAgent.join(cloud, 'rack1') };
}

const report = (guestId, power) => JSON.stringify({ type: 'report', guest: { guestId, epoch: 1, power } });

test('a hello is refused for what a join would be, and so is a flood of port reports', async () => {
  const { agent, faults } = await start();
  for (const [more, fault] of [
    [`${'['.repeat(50_000)}${']'.repeat(50_000)}`, 'nested more than'],
    [`"${'x'.repeat(2 ** 20)}"`, 'too large'],
    ['"\\u0000"', 'NUL'],
  ]) {
    const hello = JSON.stringify({ ...agent.hello, host: { ...REPORT, more: 'MORE' } });
    expect(await agent.connect(hello.replace('"MORE"', more))).toBe('dropped');
    await eventually(() => faults.join()).toContain(fault);
  }

  await agent.connect();
  const ports = Array(MOST_PORT_REPORTS_A_MINUTE / 4).fill({ portId: randomUUID(), wired: false });
  const wiring = JSON.stringify({ type: 'wiring', ports });
  expect(await agent.say(wiring, wiring, wiring, wiring)).toBe('heard');
  expect(await agent.say(wiring)).toBe('dropped');
  await eventually(() => faults.join()).toContain('within a minute');
});

test('a true report is not lost in a flood of others', async () => {
  const { admin, agent } = await start();
  const { id } = await admin.boot();
  const noise = Array.from({ length: 1000 }, () => report(randomUUID(), 'absent'));
  expect(await agent.say(...noise, report(id, 'off'), ...noise)).toBe('heard');
  await eventually(async () => (await admin.show(id)).status).toBe('SHUTOFF');
});

test('reports that come during a review share the next, which is of the whole host if they are many', async () => {
  const reviews = [];
  const news = new GuestNews((guestIds) => new Promise((end) => reviews.push({ guestIds, end })));
  for (const id of ['a', 'b', 'c', 'b']) news.add(id);
  reviews[0].end();
  await eventually(() => reviews.length).toBe(2);
  for (let id = 0; id < 10_000; id++) news.add(String(id));
  reviews[1].end();
  await eventually(() => reviews.map(({ guestIds }) => guestIds)).toEqual([['a'], ['b', 'c'], undefined]);
});

test('a message that only carries the id of a question is not taken for its answer', async () => {
  const { admin, agent } = await start();
  const { id } = await admin.boot();
  agent.spoilNextAnswer = ({ requestId }) =>
    JSON.stringify({ type: 'wiring', ports: [], requestId, failure: 5 });
  await admin.perform(id, { 'os-stop': null });
  expect([(await admin.show(id)).status, (await admin.lastAction(id)).result]).toEqual([
    'SHUTOFF',
    'Success',
  ]);
  expect((await admin.berth.ok('GET', '/operations')).operations).toEqual([]);
  agent.spoilNextAnswer = ({ requestId }) => JSON.stringify({ type: 'wiring', ports: [], requestId });
  expect((await admin.act(id, { 'os-getConsoleOutput': {} })).body).toEqual({ output: 'login:' });
});

test('the start of a long fault is kept without the rest', () => {
  setFlagsFromString('--expose-gc');
  const collectGarbage = runInNewContext('gc');
  const heapBytes = () => {
    collectGarbage();
    return process.memoryUsage().heapUsed;
  };
  const ports = new Map();
  const before = heapBytes();
  const message = `{"wired":false,"fault":"${'no '.repeat(2 ** 18)}"}`;
  for (let port = 0; port < 60; port++) notePorts(ports, [{ ...JSON.parse(message), portId: port }]);
  expect(heapBytes() - before).toBeLessThan(20 * 2 ** 20);
  expect(ports.get(0).fault).toHaveLength(4096);
});
