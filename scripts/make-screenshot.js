// Takes the README's picture of the demo's calendar. Usage: node scripts/make-screenshot.js
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { withDataDir, withServer } from '../bench/serve.js';
import { launchBrowser, logIn } from './browser.js';

const PICTURE = fileURLToPath(new URL('../docs/calendar.png', import.meta.url));

async function photograph(browser, origin, password) {
  const page = await browser.newPage({
    viewport: { width: 1280, height: 720 },
    locale: 'en-GB',
    timezoneId: 'UTC',
  });
  await page.goto(origin);
  await logIn(page, 'demo', password);
  const from = await page.locator('[data-machine=n9] .track').boundingBox();
  await page.mouse.move(from.x + from.width * 0.2, from.y + from.height / 2);
  await page.mouse.down();
  await page.mouse.move(from.x + from.width * 0.71, from.y + from.height * 1.8);
  await page.screenshot({ path: PICTURE });
}

const browser = await launchBrowser();
try {
  await withDataDir((dataDir) =>
    withServer(dataDir, ['--demo', '--cleaning-time', '2h'], ({ origin }) =>
      photograph(browser, origin, readFileSync(path.join(dataDir, 'demo-password'), 'utf8')),
    ),
  );
} finally {
  await browser.close();
}
