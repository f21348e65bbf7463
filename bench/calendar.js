// Crowds the calendar of a simulated site through the API, and times the console's page of it in Chromium.
// Usage: node bench/calendar.js [--nodes 5000] [--leases 50000] [--samples 9]
import { parseArgs } from 'node:util';
import { launchBrowser, logIn } from '../scripts/browser.js';
import { timeOpening, timeScrolling } from './calendar-probes.js';
import { Client } from './client.js';
import { Dice } from './lease-demand.js';
import { drawLeases, enrol, fill, periodFor } from './lease-fill.js';
import { adminPasswordIn, withDataDir, withServer } from './serve.js';
import { describeMachine, reportFigure, reportMedian } from './targets.js';
import { check } from './tasks.js';

const VIEWPORT = { width: 1920, height: 1080 };
/** A pause of this length is the least that people notice. */
const STALL_MS = 100;

function readOptions() {
  const defaults = { nodes: '5000', leases: '50000', samples: '9' };
  const fields = Object.entries(defaults).map(([name, value]) => [name, { type: 'string', default: value }]);
  const texts = Object.entries(parseArgs({ options: Object.fromEntries(fields) }).values);
  for (const [name, text] of texts) check(/^[1-9]\d*$/.test(text), `--${name} must be a positive integer`);
  return { demand: 0.9, ...Object.fromEntries(texts.map(([name, text]) => [name, Number(text)])) };
}

/** The state of a tab in which the admin has logged in. */
async function sessionOf(browser, origin, password) {
  const page = await browser.newPage();
  await page.goto(`${origin}/#/key-pairs`);
  await logIn(page, 'admin', password);
  const session = await page.evaluate(() => sessionStorage.getItem('berth.session'));
  await page.close();
  return session;
}

/** A new profile each time, so nothing is cached. */
async function withTab(browser, session, use) {
  const page = await browser.newPage({ viewport: VIEWPORT, timezoneId: 'UTC' });
  try {
    await page.addInitScript((saved) => sessionStorage.setItem('berth.session', saved), session);
    return await use(page);
  } finally {
    await page.close();
  }
}

async function measure(browser, session, url, { nodes, samples }) {
  const openings = [];
  for (let sample = 0; sample < samples; sample++) {
    openings.push(await withTab(browser, session, (page) => timeOpening(page, url)));
  }
  const times = openings.map(({ ms }) => ms);
  reportMedian(`  Usable, with ${openings[0].bars} bars drawn`, times, {
    unit: 'ms',
    digits: 0,
    under: 1000,
  });

  const { gaps, awaitedFrames, lastRow } = await withTab(browser, session, async (page) => {
    await timeOpening(page, url);
    return timeScrolling(page);
  });
  check(lastRow === nodes - 1, `The scroll ended at row ${lastRow}.`);
  gaps.sort((a, b) => a - b);
  const at = (share) => gaps[Math.floor(gaps.length * share)].toFixed(0);
  const note = ` (median ${at(0.5)}, 99th percentile ${at(0.99)}; ${awaitedFrames} of ${gaps.length} frames had a blank row)`;
  reportFigure(
    '  Longest frame from top to bottom',
    gaps.at(-1),
    { unit: 'ms', digits: 0, under: STALL_MS },
    note,
  );
}

const options = readOptions();
const period = periodFor(options);
const browser = await launchBrowser();
console.log(`${describeMachine()} Chromium ${browser.version()}.`);
try {
  await withDataDir((dataDir) =>
    withServer(
      dataDir,
      ['--log-level', 'error', '--simulate', `nodes=${options.nodes}`],
      async ({ origin }) => {
        const password = adminPasswordIn(dataDir);
        const session = await sessionOf(browser, origin, password);
        const client = new Client(origin, { token: JSON.parse(session).token, timeout: 120 });
        await enrol(client, options.nodes);
        await fill(client, drawLeases(new Dice(1), options, period));
        client.close();

        console.log(`${options.leases} leases on ${options.nodes} nodes. ${describeMachine()}`);
        const from = new Date(period.start + period.length / 2).toISOString().slice(0, 10);
        for (const span of ['week', 'month']) {
          console.log(`A ${span} in the middle of them:`);
          await measure(browser, session, `${origin}/#/calendar?span=${span}&from=${from}`, options);
        }
      },
    ),
  );
} finally {
  await browser.close();
}
