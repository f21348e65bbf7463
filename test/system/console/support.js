import { readFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import axe from 'axe-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchBrowser, logIn } from '../../../scripts/browser.js';
import { machines, where } from '../../reservation/support.js';
import { ADMIN_PASSWORD, Tenant } from '../../support/cloud.js';
import { serve } from '../../support/command.js';
import { storageForTest } from '../../support/storage.js';

const SCREENSHOTS = fileURLToPath(new URL('../../../build/screenshots', import.meta.url));

let browser;

/** Call it once in each file. */
export function useBrowser() {
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());
}

/** One person's tab. The test fails if its page throws, breaks the content security policy or asks elsewhere. */
export class Visitor {
  static async arrive(origin, place = '', options = {}) {
    const context = await browser.newContext({
      viewport: { width: 1360, height: 820 },
      locale: 'en-GB',
      timezoneId: 'Europe/Berlin',
      ...options,
    });
    context.setDefaultTimeout(30_000);
    const page = await context.newPage();
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('request', (request) => request.url().includes(origin) || faults.push(request.url()));
    page.on('console', (message) => {
      const isRefusal = message.text().startsWith('Failed to load resource');
      if (message.type() === 'error' && !isRefusal) faults.push(message.text());
    });
    onTestFinished(async ({ task }) => {
      if (task.result?.state === 'fail')
        await page.screenshot({ path: path.join(SCREENSHOTS, `failed-${task.id}.png`) });
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto(`${origin}/#/${place}`);
    return Object.assign(new Visitor(), { page, origin, dialog: page.getByRole('dialog') });
  }

  async go(place) {
    await this.page.evaluate((hash) => location.assign(hash), `#/${place}`);
  }

  /** In the open dialog, if there is one. */
  async #scope() {
    return (await this.dialog.count()) > 0 ? this.dialog : this.page;
  }

  async press(name) {
    await (await this.#scope()).getByRole('button', { name, exact: true }).first().click();
  }

  follow(name) {
    return this.page.getByRole('link', { name }).first().click();
  }

  async choose(subject, item) {
    await this.page.getByRole('button', { name: `Actions for ${subject}`, exact: true }).click();
    await this.page.getByRole('menuitem', { name: item, exact: true }).click();
  }

  /** Sets the open dialog's fields, by their labels. */
  async fill(fields) {
    for (const [label, value] of Object.entries(fields)) {
      const field = this.dialog.getByLabel(label, { exact: typeof value !== 'boolean' });
      if (typeof value === 'boolean') await field.setChecked(value);
      else if (typeof value === 'object') await field.setInputFiles(value);
      else if (await field.evaluate(({ tagName }) => tagName === 'SELECT'))
        await field.selectOption({ label: value });
      else await field.fill(value);
    }
  }

  async submit(verb, fields = {}) {
    await this.fill(fields);
    await this.dialog.getByRole('button', { name: verb, exact: true }).click();
    await this.dialog.waitFor({ state: 'detached' });
  }

  /** Waits for the text. */
  async sees(text) {
    await this.page.getByText(text).filter({ visible: true }).first().waitFor();
  }

  /** Waits for a row of a table that has all of these texts. */
  async seesRow(...texts) {
    const rows = texts.reduce((found, hasText) => found.filter({ hasText }), this.page.getByRole('row'));
    await rows.first().waitFor();
  }

  async download(action) {
    const [file] = await Promise.all([this.page.waitForEvent('download'), action()]);
    return { name: file.suggestedFilename(), path: await file.path() };
  }

  /** From one machine's row to another's. Each share is of the time on the screen. */
  async drag([firstMachine, firstShare], [lastMachine, lastShare], beforeRelease) {
    const pointAt = async (machine, share) => {
      const { x, y, width, height } = await this.page
        .locator(`[data-machine="${machine}"] .track`)
        .boundingBox();
      return [x + width * share, y + height / 2];
    };
    await this.page.mouse.move(...(await pointAt(firstMachine, firstShare)));
    await this.page.mouse.down();
    await this.page.mouse.move(...(await pointAt(lastMachine, lastShare)), { steps: 3 });
    await beforeRelease?.();
    await this.page.mouse.up();
  }

  async photograph(name) {
    await this.page.screenshot({ path: path.join(SCREENSHOTS, `${name}.png`) });
  }

  /** Has axe check what is on the screen, in both themes, and keeps a picture of each. */
  async inspect(name) {
    await this.page.getByText('Loading…').first().waitFor({ state: 'detached' });
    if (!(await this.page.evaluate(() => 'axe' in window))) await this.page.evaluate(axe.source);
    for (const colorScheme of ['dark', 'light']) {
      await this.page.emulateMedia({ colorScheme });
      await this.photograph(`${name}-${colorScheme}`);
      // The themes differ only in their colours.
      const options = colorScheme === 'dark' ? { runOnly: ['color-contrast', 'link-in-text-block'] } : {};
      const { violations } = await this.page.evaluate((given) => window.axe.run(given), {
        ...options,
        resultTypes: ['violations'],
      });
      const grave = violations.filter(({ impact }) => ['serious', 'critical'].includes(impact));
      const findings = grave.flatMap(({ id, nodes }) =>
        nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
      );
      expect.soft(findings, `${name}, ${colorScheme}`).toEqual([]);
    }
  }
}

export async function visit(origin, name, password, place, options) {
  const visitor = await Visitor.arrive(origin, place, options);
  await logIn(visitor.page, name, password);
  return visitor;
}

export async function startSite(args = []) {
  const storage = await storageForTest();
  const server = await serve(storage, args);
  const { origin } = server;
  const admin = await Tenant.logIn(origin, 'admin', ADMIN_PASSWORD, 'admin');
  return {
    ...server,
    ...storage,
    admin,
    asOperator: (place, options) => visit(origin, 'admin', ADMIN_PASSWORD, place, options),
  };
}

/** The demo, with clients for its admin and its member that boot its samples. */
export async function startDemo(args = []) {
  const site = await startSite(['--demo', ...args]);
  const { origin, admin } = site;
  const password = readFileSync(path.join(site.dataDir, 'demo-password'), 'utf8');
  const member = await Tenant.logIn(origin, 'demo', password, 'demo');
  const { flavors } = await admin.compute.ok('GET', '/flavors');
  const [{ id: imageRef }] = (await admin.image.ok('GET', '/images')).images;
  const [{ id: uuid }] = (await admin.network.ok('GET', '/networks')).networks;
  const flavorIds = Object.fromEntries(flavors.map(({ id, name }) => [name, id]));
  admin.usual = { name: 'vm', flavorRef: flavorIds.demo, imageRef, networks: [{ uuid }] };
  member.usual = admin.usual;
  return {
    ...site,
    member,
    password,
    flavorIds,
    asMember: (place, options) => visit(origin, 'demo', password, place, options),
  };
}

export async function leasesOf(tenant) {
  const { leases } = await tenant.root.ok('GET', '/reservation/v1/leases');
  return Object.fromEntries(leases.map((lease) => [lease.name, lease]));
}

export async function book(tenant, name, machine, fields) {
  const reservations = [machines(1, { resource_properties: where('hypervisor_hostname', machine) })];
  return (
    await tenant.root.ok('POST', '/reservation/v1/leases', {
      name,
      start_date: 'now',
      reservations,
      ...fields,
    })
  ).lease;
}

export function addExternalNetwork(admin) {
  const segment = { 'provider:network_type': 'flat', 'provider:physical_network': 'outside' };
  return admin.makeNetwork({ name: 'public', 'router:external': true, ...segment }, '203.0.113.0/24');
}

export function rackFile(...lines) {
  return { name: 'rack.csv', mimeType: 'text/csv', buffer: Buffer.from(lines.join('\n')) };
}
