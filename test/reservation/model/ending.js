import { expect } from 'vitest';
import { eventually } from '../../support/cloud.js';
import { MINUTE } from '../support.js';
import { setBroken } from './steps-site.js';

async function leftovers({ site, admin, users }) {
  const { compute } = admin.tenant;
  const { flavors } = await compute.ok('GET', '/flavors?is_public=None');
  const hosts = ['h1', 'h2', 'h3'];
  const guests = await Promise.all(hosts.map((name) => admin.tenant.guestsOn(name)));
  const limits = await Promise.all(users.map(({ tenant }) => tenant.compute.ok('GET', '/limits')));
  const found = {
    servers: (await compute.ok('GET', '/servers?all_tenants=1')).servers,
    guests: guests.flat(),
    charges: limits.filter((each) => each.limits.absolute.totalInstancesUsed !== 0),
    ports: await admin.tenant.ports(),
    allocations: (await admin.rack.api.ok('GET', '/allocations')).allocations,
    lessees: (await admin.rack.list()).filter(({ lessee }) => lessee),
    aggregates: Object.keys(await site.aggregates()).filter((name) => name !== 'freepool'),
    flavors: flavors.filter(({ name }) => name.startsWith('reservation:')),
    groups: (await compute.ok('GET', '/os-server-groups?all_projects=1')).server_groups,
    classes: await site.reservationClasses(),
  };
  return Object.fromEntries(Object.entries(found).filter(([, items]) => items.length > 0));
}

/** Mends everything and lets every lease run out. The checks of each step then leave no hold and no usage. */
export async function windUp(run) {
  const { model, world } = run;
  for (const machine of model.machines.filter(({ isBroken }) => isBroken)) {
    await run.passNearTurns();
    await setBroken(run, machine, false);
  }
  await run.travelTo(Math.max(run.clock.now(), ...model.turningPoints()) + model.cleaningMs + MINUTE);
  await run.settle();
  for (const server of model.servers.values()) {
    await server.user.tenant.compute.ok('DELETE', `/servers/${server.id}`);
    server.isDeleted = true;
  }
  await run.settle();

  expect(run.seen.bookings).toEqual([]);
  await eventually(() => leftovers(world)).toEqual({});
  expect((await world.site.aggregates()).freepool.sort()).toEqual(model.machines.map(({ name }) => name));
}
