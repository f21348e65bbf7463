import { fileURLToPath } from 'node:url';
import { policy } from '../../identity/index.ts';
import { ApiError, limiter, messageOf, type Route, route, runProgram } from '../../platform/index.ts';

const BERTH = fileURLToPath(new URL('../../../bin/berth.js', import.meta.url));
const MOST_BREACHES_SHOWN = 1000;
const MOST_WAITING = 8;
const TIMEOUT_SECONDS = 600;

interface Storage {
  readonly dataDir: string;
  readonly database: string | undefined;
}

/** In a process of its own: SQLite's driver would hold up every request while a check runs. */
async function runAudit({ dataDir, database }: Storage, signal: AbortSignal): Promise<unknown> {
  // The rest may say how PostgreSQL is reached. The URL is no argument, as other users can read those.
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('BERTH_'));
  const environment = { ...Object.fromEntries(inherited), BERTH_DATA_DIR: dataDir, BERTH_DATABASE: database };
  const args = [BERTH, 'audit', '--json', `--limit=${MOST_BREACHES_SHOWN}`];
  try {
    const options = { timeoutSeconds: TIMEOUT_SECONDS, signal, environment };
    const { stdout, stderr } = await runProgram(process.execPath, args, options);
    if (stdout === '') throw new Error(stderr.trim());
    return JSON.parse(stdout);
  } catch (error) {
    throw new ApiError(503, `The audit could not be made. ${messageOf(error)}`);
  }
}

export function auditRoute(storage: Storage): Route {
  const inTurn = limiter(1, MOST_WAITING, 'Too many audits are waiting.');
  return route({
    method: 'GET',
    path: '/berth/v1/audit',
    access: policy.audit.read,
    async handle({ stream: { socket } }) {
      const unwanted = new AbortController();
      const abort = (): void => unwanted.abort();
      socket.once('close', abort);
      try {
        return await inTurn(() => runAudit(storage, unwanted.signal));
      } finally {
        socket.off('close', abort);
      }
    },
  });
}
