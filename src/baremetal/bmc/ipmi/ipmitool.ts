import { BoundedCache, runProgram } from '../../../platform/index.ts';
import { CALL_LIMIT_SECONDS } from '../turns.ts';
import { failureOf, mayBeWrongSuite } from './failures.ts';
import type { IpmiSettings } from './settings.ts';

/**
 * The two suites that both authenticate and encrypt, the stronger first. Left to choose, ipmitool asks the BMC for a
 * list, and waits ten seconds at each call for one that does not give it.
 */
const GOOD_SUITES = [17, 3];
/** Gives each request 7 s in two tries, and a silent BMC 14 s. */
const PATIENCE = ['-N', '3', '-R', '2'];

const suitesThatWorked = new BoundedCache<number>(100_000);

function suitesToTry({ name, version, cipherSuite }: IpmiSettings): (number | undefined)[] {
  if (version === '1.5' || cipherSuite !== undefined) return [cipherSuite];
  const known = suitesThatWorked.get(name);
  return known === undefined ? GOOD_SUITES : [known, ...GOOD_SUITES.filter((suite) => suite !== known)];
}

/** What starts ipmitool. The password is in the environment, which other users cannot read. */
export function invocationOf(
  settings: IpmiSettings,
  command: readonly string[],
  suite = suitesToTry(settings)[0],
): { args: string[]; environment: NodeJS.ProcessEnv } {
  const args = [
    ['-I', settings.version === '2.0' ? 'lanplus' : 'lan'],
    ['-H', settings.address, '-p', String(settings.port), '-L', settings.privilegeLevel],
    settings.username === '' ? [] : ['-U', settings.username],
    suite === undefined ? [] : ['-C', String(suite)],
    // Without -v, a wrong password reads the same as silence.
    ['-E', '-v', ...PATIENCE, ...command],
  ];
  return { args: args.flat(), environment: { IPMI_PASSWORD: settings.password } };
}

/** Runs one command, and returns what it printed. The caller has the BMC's turn. */
export async function ipmitool(
  settings: IpmiSettings,
  command: readonly string[],
  signal: AbortSignal,
): Promise<string> {
  let complaint = '';
  for (const suite of suitesToTry(settings)) {
    const { args, environment } = invocationOf(settings, command, suite);
    const options = { environment, signal, timeoutSeconds: CALL_LIMIT_SECONDS };
    const { status, stdout, stderr } = await runProgram('ipmitool', args, options);
    complaint = stderr;
    if (status !== 0 && mayBeWrongSuite(stderr)) continue;
    if (suite !== undefined && GOOD_SUITES.includes(suite)) suitesThatWorked.set(settings.name, suite);
    if (status === 0) return stdout;
    break;
  }
  throw failureOf(settings, complaint);
}

/** Sends a request as bytes, and returns those of the answer. */
export async function rawRequest(
  settings: IpmiSettings,
  request: readonly number[],
  signal: AbortSignal,
): Promise<Buffer> {
  const words = request.map((byte) => `0x${byte.toString(16).padStart(2, '0')}`);
  const printed = await ipmitool(settings, ['raw', ...words], signal);
  return Buffer.from(printed.replace(/\s/g, ''), 'hex');
}
