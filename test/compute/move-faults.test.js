import { describe, expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import {
  bindings,
  CONFIRM,
  consumers,
  copies,
  expectWholeOn,
  HOST,
  heal,
  lose,
  MOVES,
  REVERT,
  resizeInPlace,
  twoHosts,
  untilTornDown,
} from './moving.js';

const lab = twoHosts();

const request =
  (action) =>
  ({ admin }, id) =>
    admin.compute.ok('POST', `/servers/${id}/action`, action);
const COLD_STEPS = ['h1 stop', 'h1 send', 'h2 receive', 'h2 start'];

/** Every request that is part of a move: what must come before it, and each thing that it asks of a host. */
const JOURNEYS = {
  resize: { begin: MOVES.resize, steps: COLD_STEPS },
  'cold migration': { begin: MOVES['cold migration'], steps: COLD_STEPS },
  'resize in place': { begin: resizeInPlace, steps: ['h1 stop', 'h1 resize', 'h1 start'] },
  'live migration': {
    begin: MOVES['live migration'],
    steps: ['h1 send', 'h2 receive', 'h2 proceed', 'h1 destroy'],
  },
  evacuation: { begin: MOVES.evacuation, steps: ['h2 create', 'h2 start'] },
  confirm: { after: MOVES.resize, begin: request(CONFIRM), steps: ['h1 destroy'] },
  revert: { after: MOVES.resize, begin: request(REVERT), steps: ['h2 destroy', 'h1 start'] },
  'confirm in place': { after: resizeInPlace, begin: request(CONFIRM), steps: ['h1 confirm'] },
  'revert in place': {
    after: resizeInPlace,
    begin: request(REVERT),
    steps: ['h1 stop', 'h1 revert', 'h1 start'],
  },
  'undoing a live migration': {
    async begin(_, id) {
      await lab.admin.stage('h2', { failing: ['receive', ...(await failingOn('h2'))] });
      await MOVES['live migration'](lab, id);
    },
    steps: ['h2 destroy', 'h1 proceed'],
  },
};

async function failingOn(host) {
  return (await lab.admin.berth.ok('GET', `/simulated-hosts/${host}`)).simulated_host.failing;
}

async function bootFor({ after }) {
  const { id } = await lab.admin.boot({ host: 'h1' });
  if (after) {
    await after(lab, id);
    expect((await lab.admin.settled(id)).status).toBe('VERIFY_RESIZE');
  }
  return id;
}

/** Leaves the host waiting in the middle of the step. */
async function reach(journey, host, action) {
  const id = await bootFor(journey);
  await lab.admin.stage(host, { stalling: [action] });
  await journey.begin(lab, id);
  await lab.admin.untilStalled(host, action);
  return id;
}

/** Once its task has ended the server runs on its host and no other that is heard, or is in ERROR with a reason. */
async function expectSound(id, unheard = []) {
  const { admin } = lab;
  const server = await admin.settled(id);
  // A resize that its host could not finish keeps its claim for both sizes.
  const isInPlace = (await admin.migrations(id))[0].dest_compute === 'h1' && server.status !== 'ACTIVE';
  const isHeard = (copy) => !unheard.some((host) => copy.startsWith(host));
  const running = (await copies(admin, id)).filter((copy) => copy.endsWith('running') && isHeard(copy));
  if (server.status === 'ERROR') {
    expect(server.fault.message).not.toMatch(/^$|h[12]/);
    expect(running.length).toBeLessThan(2);
  } else if (server.status !== 'VERIFY_RESIZE' || running.length > 0) {
    expect(running).toEqual([`${server[HOST]} running`].filter(isHeard));
  } else {
    // A revert that failed half-way can be asked for again, and its action says why it has to be.
    expect((await admin.lastAction(id)).result).toBe('Error');
  }
  expect(await bindings(admin, id)).toEqual([`${server[HOST]} ACTIVE`]);
  const open = (await admin.migrations(id))
    .filter(({ status }) => status === 'finished' || isInPlace)
    .map(({ uuid }) => uuid);
  for (const { id: holder, type, host } of await consumers(admin)) {
    if (type === 'INSTANCE') expect([holder, host]).toEqual([id, server[HOST]]);
    else if (type !== 'TEARDOWN') expect(open).toContain(holder);
  }
}

/** A host's return sets off the undo that it owes. */
function untilUndone(id) {
  return eventually(async () => {
    const [{ status }] = await lab.admin.migrations(id);
    return status === 'error' && (await consumers(lab.admin)).some(({ type }) => type === 'MIGRATION');
  }).toBe(false);
}

/** With its hosts mended, ordinary requests bring the server back to running, with nothing left over. */
async function expectRecovery(id) {
  const { admin } = lab;
  await heal(admin);
  await untilTornDown(lab.cloud);
  await untilUndone(id);
  if ((await admin.settled(id)).status === 'VERIFY_RESIZE') {
    await admin.perform(id, (await admin.migrations(id))[0].status === 'confirming' ? CONFIRM : REVERT);
  }
  if ((await admin.show(id)).status !== 'ACTIVE') await admin.perform(id, { reboot: { type: 'HARD' } });
  const server = await admin.show(id);
  expect(server.status).toBe('ACTIVE');
  await expectWholeOn(admin, id, server[HOST], { vcpus: server.flavor.vcpus });
  const { output } = (await admin.act(id, { 'os-getConsoleOutput': {} })).body;
  expect(output).toContain(`Processors: ${server.flavor.vcpus}\n`);
}

describe.each(Object.entries(JOURNEYS))('%s', (name, journey) => {
  const down = name === 'evacuation' ? ['h1'] : [];
  const isForward = !journey.after && !name.startsWith('undoing');

  describe.each(journey.steps.map((step) => step.split(' ')))('when %s is to %s', (host, action) => {
    test('and fails', async () => {
      const { admin } = lab;
      const id = await bootFor(journey);
      await admin.stage(host, { failing: [action] });
      await journey.begin(lab, id);
      await expectSound(id, down);
      if (isForward && action !== 'destroy') {
        expect(await consumers(admin)).toEqual([{ host: 'h1', id, type: 'INSTANCE', vcpus: 1 }]);
        expect((await admin.migrations(id))[0].status).toBe('error');
        expect((await admin.lastAction(id)).traceback).toContain(`fail every ${action}`);
      }
      await expectRecovery(id);
    });

    test('and is lost', async () => {
      const id = await reach(journey, host, action);
      await lose(lab.admin, host);
      await expectSound(id, [...down, host]);
      await lab.admin.stage(host, { stalling: [] });
      await expectRecovery(id);
    });

    test('and the control plane restarts', async () => {
      const { admin, cloud } = lab;
      const id = await reach(journey, host, action);
      await cloud.restart();
      await expectSound(id, down);
      if (!name.startsWith('undoing')) expect((await admin.lastAction(id)).result).toBe('Success');
      await expectRecovery(id);
    });

    test('and the server is deleted', async () => {
      const { admin } = lab;
      const id = await reach(journey, host, action);
      await admin.compute.ok('DELETE', `/servers/${id}`);
      await admin.stage(host, { stalling: [] });
      await eventually(async () => (await admin.compute.get(`/servers/${id}`)).status).toBe(404);
      expect((await consumers(admin)).map((consumer) => consumer.host)).toEqual(down);
      expect(['error', 'cancelled', 'confirmed']).toContain((await admin.migrations(id))[0].status);
    });
  });
});

test('a destination that falls silent as it starts the guest does not get a rival', async () => {
  const { admin, cloud } = lab;
  const id = await reach(JOURNEYS['live migration'], 'h2', 'proceed');
  await admin.stage('h2', { online: false, stalling: [] });
  cloud.clock.advance(61_000);
  const server = await admin.settled(id);
  expect(server).toMatchObject({ status: 'ERROR', [HOST]: 'h1' });
  expect(server.fault.message).toContain('may be running the server');
  expect(await copies(admin, id)).toEqual(['h1 paused', 'h2 running']);
  await expectRecovery(id);
});

test('a move outlasts the loss of every first reply', async () => {
  const { admin, cloud } = lab;
  const id = await bootFor({});
  for (const host of ['h1', 'h2']) await admin.stage(host, { replies_to_lose: 2 });
  await MOVES['live migration'](lab, id);
  await eventually(async () => {
    cloud.clock.advance(2000);
    return (await admin.show(id)).status;
  }).toBe('ACTIVE');
  await expectWholeOn(admin, id, 'h2');
});

test('a resize in place that cannot be undone takes no request until a hard reboot has undone it', async () => {
  const { admin } = lab;
  const id = await bootFor({});
  await admin.stage('h1', { failing: ['start', 'revert'] });
  await resizeInPlace(lab, id);
  expect((await admin.settled(id)).fault.message).toContain('A hard reboot tries again.');
  await heal(admin);
  expect((await admin.act(id, { rebuild: { imageRef: admin.usual.imageRef } })).status).toBe(409);
  expect((await admin.perform(id, { reboot: { type: 'HARD' } })).status).toBe('ACTIVE');
  await expectWholeOn(admin, id, 'h1');
});

test('neither a confirm nor a revert destroys a copy while the other is out of reach', async () => {
  const { admin, cloud } = lab;
  const id = await bootFor(JOURNEYS.confirm);
  for (const [host, action] of [
    ['h2', CONFIRM],
    ['h1', REVERT],
  ]) {
    await admin.stage(host, { online: false });
    await admin.compute.ok('POST', `/servers/${id}/action`, action);
    cloud.clock.advance(61_000);
    expect((await admin.settled(id)).status).toBe('VERIFY_RESIZE');
    expect((await admin.act(id, action)).status).toBe(409);
    expect(await copies(admin, id)).toEqual(['h1 off', 'h2 running']);
    await heal(admin);
  }
});

test('a confirm is refused once a lost revert has destroyed the new copy', async () => {
  const { admin, cloud } = lab;
  const id = await reach(JOURNEYS.revert, 'h2', 'destroy');
  await admin.stage('h2', { online: false });
  await admin.stage('h2', { stalling: [] });
  cloud.clock.advance(61_000);
  await admin.settled(id);
  await heal(admin);
  expect((await admin.act(id, CONFIRM)).status).toBe(409);
  await expectRecovery(id);
});

test('a server that does not start stays on its destination if its source is lost', async () => {
  const { admin } = lab;
  const id = await reach(JOURNEYS['cold migration'], 'h2', 'start');
  await lose(admin, 'h1');
  await admin.stage('h2', { failing: ['start'], stalling: [] });
  expect(await admin.settled(id)).toMatchObject({ status: 'ERROR', [HOST]: 'h2' });
  await expectRecovery(id);
});

test('a source that comes back during an evacuation is stopped before the new guest starts', async () => {
  const { admin } = lab;
  const id = await reach(JOURNEYS.evacuation, 'h2', 'create');
  await admin.stage('h1', { online: true });
  await admin.stage('h2', { stalling: ['start'] });
  await admin.untilStalled('h2', 'start');
  expect(await copies(admin, id)).toEqual(['h1 off', 'h2 off']);
  await expectRecovery(id);
});

test('a host that dies with an unconfirmed resize can be evacuated', async () => {
  const id = await bootFor(JOURNEYS['confirm in place']);
  await MOVES.evacuation(lab, id);
  expect(await lab.admin.settled(id)).toMatchObject({ status: 'ACTIVE', [HOST]: 'h2', flavor: { vcpus: 4 } });
  await expectRecovery(id);
});
