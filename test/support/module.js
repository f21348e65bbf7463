import { pino } from 'pino';
import { believeHeaders } from '../../src/identity/index.ts';
import {
  HttpServer,
  migrate,
  Operations,
  openDatabase,
  platformMigrations,
} from '../../src/platform/index.ts';
import { Client } from './client.js';
import { TestClock } from './clock.js';
import { freshStorage } from './storage.js';

/**
 * Serves one module alone, over real HTTP and on a real database. `create(platform)` returns the module:
 * its `api`, and its `authenticate` if callers should not simply be believed.
 */
export async function startModule(migrations, create, storage) {
  const { dataDir, database, remove } = storage ?? (await freshStorage());
  const log = pino({ level: process.env.TEST_LOG ?? 'error' });
  const clock = new TestClock();
  const db = await openDatabase(dataDir, database, log);
  await migrate(db, [platformMigrations, ...migrations]);
  const platform = { db, clock, log, dataDir, operations: new Operations(db, clock, log) };
  const module = await create(platform);
  const http = new HttpServer(
    [module.api, module.additions].filter(Boolean),
    module.authenticate ?? believeHeaders,
    log,
  );
  const origin = `http://127.0.0.1:${await http.listen({ host: '127.0.0.1', port: 0 })}`;
  await platform.operations.start();

  const anonymous = new Client(origin + (module.api?.prefix ?? ''));
  return {
    ...platform,
    module,
    origin,
    anonymous,
    admin: anonymous.with({ 'x-auth-token': 'admin' }),
    as: (project, roles = 'member,reader') =>
      anonymous.with({ 'x-auth-token': `${project}-user:${project}`, 'x-roles': roles }),
    /** Storage that the test passed in is kept, for a restart. */
    async stop() {
      await http.close();
      await platform.operations.stop();
      await db.close();
      if (!storage) remove();
    },
  };
}
