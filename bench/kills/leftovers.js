import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { readSnapshot } from '../../dist/platform/index.js';
import { BERTH } from './service.js';
import { COMPUTE, guestsOn, machineOf, NODES } from './site.js';
import { checkEqual } from './user.js';

const UNFINISHED =
  "select kind, subject, status, step, error from operations where status in ('running', 'failed')";

async function checkImageFiles(session, dataDir) {
  const { images } = await session.get('/image/v2/images?limit=1000');
  const stored = images.map(({ id, status }) => (status === 'active' ? id : `${id}, ${status}`)).sort();
  const dir = path.join(dataDir, 'images');
  const entries = () => readdirSync(dir, { recursive: true, withFileTypes: true });
  const files = () => entries().flatMap((entry) => (entry.isFile() ? [entry.name] : []));
  // A file is removed just after its image.
  await session.until(files, (names) => names.length <= stored.length);
  checkEqual(files().sort(), stored, 'the list of image files');
}

/** For when every user has removed what it had. Throws for the first thing that is left. */
export async function checkNothingLeft(session, { dataDir, database }) {
  checkEqual((await session.get(`${COMPUTE}/servers?all_tenants=1`)).servers, [], 'the list of servers');
  checkEqual((await session.get('/networking/v2.0/ports')).ports, [], 'the list of ports');
  checkEqual(await guestsOn(session), [], 'what the hosts have');
  for (const name of NODES)
    checkEqual(await machineOf(session, name), { power: 'power off', hasImage: false }, name);
  for (const { uuid, name } of (await session.get('/placement/resource_providers')).resource_providers) {
    const { allocations } = await session.get(`/placement/resource_providers/${uuid}/allocations`);
    checkEqual(allocations, {}, `what is allocated on ${name}`);
  }
  await checkImageFiles(session, dataDir);
  const unfinished = await readSnapshot(dataDir, database, (reader) => reader.run(UNFINISHED, []));
  checkEqual(unfinished, [], 'the list of running and failed operations');
}

/** The command itself, as an operator would run it. It throws unless that ends with 0. */
export async function runAuditCommand({ dataDir, database }) {
  const env = { BERTH_DATABASE: database ?? '' };
  await promisify(execFile)(process.execPath, [BERTH, 'audit', '--data-dir', dataDir], { env }).catch(
    (error) => {
      throw new Error(`berth audit ended with ${error.code}: ${error.stdout}${error.stderr}`);
    },
  );
}
