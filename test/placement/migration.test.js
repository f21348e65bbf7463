import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { openPlacement, placementMigrations } from '../../src/placement/index.ts';
import { startModule } from '../support/module.js';
import { freshStorage } from '../support/storage.js';
import { version } from './support/service.js';

test('a ledger from before traits and aggregates opens whole, and keeps them over a restart', async () => {
  const storage = await freshStorage();
  onTestFinished(storage.remove);
  const [id, consumer] = [randomUUID(), randomUUID()];
  const first = { ...placementMigrations, migrations: placementMigrations.migrations.slice(0, 1) };
  const old = await startModule([first], () => ({}), storage);
  await old.db.write(async (tx) => {
    await tx.run("insert into providers values (?, 'old', null, ?, 7, 0, 1, 1)", [id, id]);
    await tx.run("insert into inventories values (?, 'VCPU', 8, 0, 1, 8, 1, 1.5, 3)", [id]);
    await tx.run("insert into consumers values (?, 'project', 'user', null, 2, 0, 1)", [consumer]);
    await tx.run("insert into allocations values (?, ?, 'VCPU', 3)", [consumer, id]);
  });
  await old.stop();

  const upgraded = await startModule([placementMigrations], openPlacement, storage);
  const admin = upgraded.admin.with(version(39));
  expect(await admin.ok('GET', `/allocations/${consumer}`)).toMatchObject({
    allocations: { [id]: { generation: 7, resources: { VCPU: 3 } } },
    consumer_generation: 2,
  });
  await admin.ok('PUT', '/traits/CUSTOM_OLD');
  await admin.ok('PUT', `/resource_providers/${id}/traits`, {
    traits: ['CUSTOM_OLD'],
    resource_provider_generation: 7,
  });
  await upgraded.stop();

  const restarted = await startModule([placementMigrations], openPlacement, storage);
  const query = '/allocation_candidates?resources=VCPU:1&required=CUSTOM_OLD';
  const { body } = await restarted.admin.get(query, version(39));
  await restarted.stop();
  expect(body.provider_summaries[id]).toMatchObject({
    resources: { VCPU: { capacity: 12, used: 3 } },
    traits: ['CUSTOM_OLD'],
  });
});
