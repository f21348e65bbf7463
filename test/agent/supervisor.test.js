import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import path from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { Journal, SimulatedDriver } from '../../src/agent/index.ts';
import { recordFiles } from '../../src/agent/records.ts';
import { Session } from '../../src/agent/session.ts';
import { Supervisor } from '../../src/agent/supervisor.ts';
import { channelPair } from '../../src/protocol/index.ts';
import { eventually } from '../support/cloud.js';
import { storageForTest } from '../support/storage.js';

const guestId = '11111111-1111-4111-8111-111111111111';
const create = { kind: 'create', spec: { id: guestId, hostname: 'vm', image: { id: 'image' }, nics: [] } };

async function host() {
  const { dataDir } = await storageForTest();
  const machines = new Journal(path.join(dataDir, 'hardware')).shelf('machines');
  const startAgent = async (bootId) => {
    const driver = Object.assign(new SimulatedDriver(machines, 0), { bootId });
    const supervisor = new Supervisor(
      driver,
      recordFiles(path.join(dataDir, 'records')),
      pino({ level: 'silent' }),
    );
    let poke;
    driver.watch = (listener) => {
      poke = listener;
    };
    await supervisor.recover();
    await supervisor.resumeGuests();
    return {
      driver,
      supervisor,
      poke,
      send: (epoch, action) => supervisor.execute({ guestId, epoch, action }),
    };
  };
  return { machines, startAgent, machine: () => machines.entries.get(guestId) };
}

test('a command is done once, also when its repeat reaches a new agent', async () => {
  const { startAgent, machine } = await host();
  const { send } = await startAgent('boot-1');
  await send(1, create);
  const reboot = { kind: 'reboot', graceMs: 0 };
  await Promise.all([send(2, reboot), send(2, reboot)]);
  expect(await (await startAgent('boot-1')).send(2, reboot)).toEqual({
    guest: { guestId, epoch: 2, power: 'running' },
  });
  expect(machine().boots).toBe(2);
});

test('a reboot that a restart of the agent interrupts boots the guest once', async () => {
  const { startAgent, machine } = await host();
  const { send, driver, supervisor } = await startAgent('boot-1');
  await send(1, create);
  driver.start = (_spec, signal) => once(signal, 'abort').then(() => signal.throwIfAborted());
  const reboot = { kind: 'reboot', graceMs: 0 };
  const interrupted = send(2, reboot);
  await eventually(() => machine().state).toBe('off');
  await Promise.all([supervisor.stop(), interrupted]);

  await (await startAgent('boot-1')).send(2, reboot);
  expect(machine()).toMatchObject({ state: 'running', boots: 2 });
});

test('a create does not take an earlier copy for its own', async () => {
  const { send } = await (await host()).startAgent('boot-1');
  await send(1, create);
  expect((await send(2, create)).failure).toContain('earlier copy');
});

test('a late create does not bring back a destroyed guest', async () => {
  const { startAgent, machine } = await host();
  const { send } = await startAgent('boot-1');
  await send(2, { kind: 'destroy' });
  expect((await send(1, create)).failure).toContain('overtaken');
  expect(machine()).toBeUndefined();
});

test('a guest whose process died stays down until the host restarts', async () => {
  const { startAgent, machine, machines } = await host();
  const { send, supervisor, poke } = await startAgent('boot-1');
  await send(1, create);
  machines.set(guestId, { ...machine(), state: 'off' });
  poke(guestId);
  await eventually(() => supervisor.reportOf(guestId).power).toBe('off');
  await supervisor.stop();

  await startAgent('boot-1');
  expect(machine().state).toBe('off');
  await startAgent('boot-2');
  expect(machine().state).toBe('running');
});

test('simulated hardware keeps its state past a line that was cut short, and through rewrites', async () => {
  const file = path.join((await storageForTest()).dataDir, 'hardware');
  const shelf = new Journal(file).shelf('s');
  for (let count = 1; count <= 10_050; count++) shelf.set('count', count);
  appendFileSync(file, '\n["s","coun');
  shelf.set('other', 1);
  expect(Object.fromEntries(new Journal(file).shelf('s').entries)).toEqual({ count: 10_050, other: 1 });
});

test('a late repeat of a destroy that failed leaves the guest, and a new request destroys it', async () => {
  const { startAgent, machine } = await host();
  const { driver, supervisor, send } = await startAgent('boot-1');
  await send(1, create);
  const [controlEnd, agentEnd] = channelPair();
  const heard = [];
  controlEnd.listen({ message: (message) => heard.push(message), closed: () => undefined });
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const log = pino({ level: 'silent' });
  void new Session({ dial: async () => agentEnd, driver, supervisor, log, onWelcome() {} }).run(stop.signal);
  await eventually(() => heard).toMatchObject([{ type: 'hello' }]);
  controlEnd.send({ type: 'welcome', protocol: 1 });

  const results = () => heard.filter(({ type }) => type === 'result');
  const failureOfDestroy = async (requestId) => {
    const { length } = results();
    controlEnd.send({ type: 'command', requestId, guestId, epoch: 2, action: { kind: 'destroy' } });
    await eventually(results).toHaveLength(length + 1);
    return results().at(-1).failure;
  };
  driver.destroy = () => Promise.reject(new Error('The disk is busy.'));
  expect(await failureOfDestroy(1)).toBe('The disk is busy.');
  delete driver.destroy;
  expect(await failureOfDestroy(1)).toBe('The disk is busy.');
  expect(machine()).toBeDefined();
  expect(await failureOfDestroy(2)).toBeUndefined();
  expect(machine()).toBeUndefined();
});

test.each([
  { kind: 'reboot', graceMs: 0 },
  { kind: 'rescue', rescue: { image: { id: 'other' } }, graceMs: 0 },
])('a $kind gives the guest the interfaces that its server has', async (action) => {
  const { startAgent, machine } = await host();
  const { send } = await startAgent('boot-1');
  await send(1, create);
  const nics = [{ portId: 'port', macAddress: 'fa:16:3e:00:00:01', addresses: [] }];
  expect(await send(2, { ...action, nics })).toEqual({ guest: { guestId, epoch: 2, power: 'running' } });
  expect(machine().nics).toMatchObject([{ portId: 'port' }]);
});
