import { copyFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'vitest';
import { startCloud } from '../support/cloud.js';

test('a database restored from a backup still commands the guests that its hosts have since changed', async () => {
  const { admin, restart, dataDir } = await startCloud({ hosts: 1 });
  const [live, backup] = [path.join(dataDir, 'berth.db'), path.join(dataDir, 'backup')];
  const { id } = await admin.boot();
  await restart(() => copyFileSync(live, backup));
  for (const action of [{ reboot: { type: 'HARD' } }, { 'os-stop': null }]) {
    await admin.act(id, action);
    await admin.settled(id);
  }

  await restart(() => copyFileSync(backup, live));
  await admin.destroy(id);
  await admin.expectNothingLeft();
});
