import { Command } from 'commander';
import { StartupError } from '../../platform/index.ts';
import { addExamples } from '../examples.ts';
import { addLoginOptions, logIn } from '../login.ts';

const PATH = '/berth/v1/placement/explain';
const EXAMPLE = "'resources=VCPU:4&required=HW_CPU_X86_AVX2'";

interface Flags {
  readonly json?: boolean;
}

/** Takes a bare query string, or the one in a URL or in a line of a log, where a space or a quote ends it. */
function queryIn(text: string): string {
  const query = /\?([^\s"']*)/.exec(text)?.[1] ?? text.trim();
  if (!query.includes('=')) throw new StartupError(`That is not a query for candidates, such as ${EXAMPLE}.`);
  return new URLSearchParams(query).toString();
}

async function explain(command: Command, text: string, { json }: Flags): Promise<void> {
  const path = `${PATH}?${queryIn(text)}`;
  const { expectShape } = await import('../client/reply-shape.ts');
  const { describeExplanation, explanationSchema } = await import('../explanation.ts');
  const call = await logIn(command);
  const explanation = expectShape(explanationSchema, await call('GET', path), `GET ${PATH}`);
  console.log(json ? JSON.stringify(explanation, null, 2) : describeExplanation(explanation));
}

export function explainCommand(): Command {
  const command = new Command('explain')
    .description('show what each condition of a query for allocation candidates rules out')
    .argument('<query>', `such as ${EXAMPLE}, or a URL that has one`)
    .option('--json', 'print the answer as JSON');
  addExamples(command, [`berth explain ${EXAMPLE}`]);
  return addLoginOptions(command).action((text: string, flags: Flags) => explain(command, text, flags));
}
