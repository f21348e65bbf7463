import { expect, test } from 'vitest';
import { addExternalNetwork, book, startDemo, startSite, useBrowser } from './support.js';

useBrowser();

/** From the side bar, so that a new page is checked without being listed here. */
async function pagesOf({ page }) {
  const links = await page
    .locator('nav a')
    .evaluateAll((all) => all.map(({ hash, text }) => [hash.slice(2), text]));
  expect(links.length).toBeGreaterThan(15);
  return links;
}

async function open(visitor, [place, title]) {
  await visitor.go(place);
  await visitor.page.getByRole('heading', { level: 1, name: title }).waitFor();
}

/** A dirty device, a host over capacity, work that has failed and work that is stuck. */
async function stageTroubles({ admin, flavorIds }) {
  const device = { address: '0000:3b:00.0', one_time_use: true };
  await admin.stage('h3', { devices: [device, { address: '0000:5e:00.0' }] });
  await admin.compute.ok('PUT', `/os-quota-sets/${admin.projectId}`, { quota_set: { cores: -1, ram: -1 } });
  const flavorRef = await admin.makeFlavor({ name: 'gpu' });
  await admin.compute.ok('POST', `/flavors/${flavorRef}/os-extra_specs`, {
    extra_specs: { 'pci_passthrough:alias': 'simulated-one-time:1' },
  });
  const sizes = [
    ['web', 'h1'],
    ['db', 'h2'],
    ['queue', 'h2'],
  ];
  const servers = await Promise.all(
    sizes.map(([name, host]) => admin.boot({ name, host, flavorRef: flavorIds.medium })),
  );
  await admin.destroy((await admin.boot({ flavorRef })).id);
  await admin.boot({ name: 'too-big', flavorRef: flavorIds.huge });

  const [{ uuid, generation }] = (await admin.placement.ok('GET', '/resource_providers?name=h2'))
    .resource_providers;
  await admin.placement.ok('PUT', `/resource_providers/${uuid}/inventories/VCPU`, {
    resource_provider_generation: generation,
    total: 64,
    reserved: 52,
  });
  await admin.stage('h1', { failing: ['stop'] });
  await admin.perform(servers[0].id, { 'os-stop': null });
  await admin.stage('h2', { stalling: ['stop'] });
  await admin.act(servers[1].id, { 'os-stop': null });
}

test('axe finds nothing serious on any page of a busy site', async () => {
  const site = await startDemo(['--cleaning-time', '2h']);
  const { admin } = site;
  await stageTroubles(site);
  await addExternalNetwork(admin);
  await admin.compute.ok('POST', '/os-keypairs', { keypair: { name: 'laptop' } });
  await book(admin, 'regression', 'n12', { duration: '20h' });
  const visitor = await site.asOperator();
  for (const entry of await pagesOf(visitor)) {
    await open(visitor, entry);
    await visitor.inspect(entry[0]);
  }

  await visitor.press('Run the audit');
  await visitor.sees(/All \d+ checks passed/);
  await visitor.go(`projects/${admin.projectId}`);
  await visitor.seesRow('admin');
  await visitor.inspect('project');
  await visitor.go(`networks/${admin.usual.networks[0].uuid}`);
  await visitor.seesRow('web', 'h1', 'bridge');
  await visitor.inspect('network');
  await visitor.page.getByRole('row', { name: /web/ }).getByRole('button').click();
  await visitor.inspect('menu');
  await visitor.page.keyboard.press('Enter');
  await visitor.dialog.getByRole('row', { name: /h1 ACTIVE/ }).waitFor();

  await visitor.go('providers?class=VCPU');
  await visitor.page.locator('.trees ul').getByText('0000:5e:00.0').waitFor();
  await visitor.inspect('provider-trees');

  await visitor.go('fleet');
  await visitor.seesRow('h2', '16 of 12');
  await visitor.follow('1 machine is over capacity.');
  await visitor.page.locator('.trees').getByText('16 of 12').waitFor();
  expect(await visitor.page.locator('.trees > li').count()).toBe(1);
  await visitor.go('fleet');
  await visitor.follow('1 device needs cleaning.');
  await visitor.choose('0000:3b:00.0 of h3', 'Declare clean');
  await visitor.submit('Declare clean');
  await visitor.sees('No device needs cleaning');

  await visitor.page.setViewportSize({ width: 390, height: 760 });
  for (const place of ['calendar', 'servers', 'fleet']) {
    await visitor.press('Menu');
    await visitor.page.locator(`nav a[href="#/${place}"]`).click();
    await visitor.page.locator('main .scroller').waitFor();
    await visitor.photograph(`narrow-${place}`);
    expect(await visitor.page.locator('main').evaluate((main) => main.scrollWidth - main.clientWidth)).toBe(
      0,
    );
  }
});

test('every page has an empty state, and an error state from which it recovers', async () => {
  const { asOperator } = await startSite();
  const visitor = await asOperator();
  const { page } = visitor;
  const pages = await pagesOf(visitor);
  const neverEmpty = ['security-groups', 'projects', 'users'];
  for (const entry of pages.filter(([place]) => !neverEmpty.includes(place))) {
    await open(visitor, entry);
    await page.locator('.blank:not(.loading, .failed)').first().waitFor();
    await visitor.photograph(`empty-${entry[0]}`);
  }
  await open(visitor, pages[0]);
  await visitor.inspect('empty');

  await page.route(/\/v\d/, (route) => route.abort());
  await visitor.sees('This may be out of date. Berth cannot be reached.');
  await page.reload();
  for (const entry of pages) {
    await open(visitor, entry);
    await page.getByRole('alert').getByText('Berth cannot be reached.').first().waitFor();
  }
  await visitor.inspect('error');
  await page.unrouteAll();
  await visitor.sees('No changes');

  await visitor.go(`servers/${crypto.randomUUID()}`);
  await visitor.sees('could not be found');
});
