// What the calendar's benchmark times inside the page.

/** 150 rows a second: a screen of them in a sixth of a second, as in a hard flick of a touchpad. */
const PIXELS_PER_SECOND = 6000;

/** From the start of the navigation until the bookings are painted and a click on a machine has opened its dialog. */
export async function timeOpening(page, url) {
  await page.addInitScript(() => {
    const frame = () => new Promise(requestAnimationFrame);
    const painted = async (selector) => {
      while (!document.querySelector(selector)) await frame();
      await frame();
      await frame();
    };
    window.opening = (async () => {
      await painted('.machine-row .booking');
      const bars = document.querySelectorAll('.machine-row .booking').length;
      document.querySelector('button.machine').click();
      await painted('dialog[open]');
      return { ms: performance.now(), bars };
    })();
  });
  await page.goto(url, { waitUntil: 'commit' });
  const opening = await page.evaluate(() => window.opening);
  await page.keyboard.press('Escape');
  return opening;
}

/** Scrolls through every machine at a steady speed, by script, so that no work of the page can hide behind the compositor. */
export function timeScrolling(page) {
  return page.evaluate(async (speed) => {
    const frame = () => new Promise(requestAnimationFrame);
    const calendar = document.querySelector('.calendar');
    const bottom = calendar.scrollHeight - calendar.clientHeight;
    const gaps = [];
    let awaitedFrames = 0;
    const startedAt = await frame();
    for (let last = startedAt, top = 0; top < bottom; ) {
      const now = await frame();
      gaps.push(now - last);
      last = now;
      if (calendar.querySelector('.awaited')) awaitedFrames++;
      top = ((now - startedAt) * speed) / 1000;
      calendar.scrollTop = top;
    }
    await frame();
    await frame();
    const row = [...calendar.querySelectorAll('[data-machine]')].at(-1);
    return { gaps, awaitedFrames, lastRow: Math.round(row.offsetTop / row.offsetHeight) };
  }, PIXELS_PER_SECOND);
}
