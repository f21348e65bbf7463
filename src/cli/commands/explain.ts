import { Command } from 'commander';
import { StartupError } from '../../platform/index.ts';
import { dataDirOf, SERVE_SETTINGS } from '../serve-settings.ts';
import { addSettings, readSettings } from '../settings.ts';

const PATH = '/berth/v1/placement/explain';
const EXAMPLE = "'resources=VCPU:4&required=HW_CPU_X86_AVX2'";

interface Flags {
  readonly cloud?: string;
  readonly json?: boolean;
}

/** Takes a bare query string, or the one in a URL or in a line of a log, where a space or a quote ends it. */
function queryIn(text: string): string {
  const query = /\?([^\s"']*)/.exec(text)?.[1] ?? text.trim();
  if (!query.includes('=')) throw new StartupError(`That is not a query for candidates, such as ${EXAMPLE}.`);
  return new URLSearchParams(query).toString();
}

async function explain(command: Command, text: string, { cloud, json }: Flags): Promise<void> {
  const path = `${PATH}?${queryIn(text)}`;
  const { logInAsAdmin, logInAtCloud } = await import('../client/berth-client.ts');
  const { expectShape } = await import('../client/reply-shape.ts');
  const { describeExplanation, explanationSchema } = await import('../explanation.ts');
  const dataDir = dataDirOf(await readSettings(command, SERVE_SETTINGS));
  const remedy = 'Check --data-dir, or name a cloud with --cloud.';
  const call = await (cloud === undefined ? logInAsAdmin(dataDir, remedy) : logInAtCloud(cloud));
  const explanation = expectShape(explanationSchema, await call('GET', path), `GET ${PATH}`);
  console.log(json ? JSON.stringify(explanation, null, 2) : describeExplanation(explanation));
}

export function explainCommand(): Command {
  const command = new Command('explain')
    .description('show what each condition of a query for allocation candidates rules out')
    .argument('<query>', `such as ${EXAMPLE}, or a URL that has one`)
    .option('--cloud <NAME>', "log in at this cloud of clouds.yaml (default: the data directory's admin)")
    .option('--json', 'print the answer as JSON');
  return addSettings(command, { 'data-dir': SERVE_SETTINGS['data-dir'] }).action(
    (text: string, flags: Flags) => explain(command, text, flags),
  );
}
