import type { ImportOutcome, WantedNode } from '../../baremetal/index.ts';
import { StartupError } from '../../platform/index.ts';
import type { AdminCall } from '../client/berth-client.ts';
import { describeProblems, type Problem, refusalOf } from '../tables/problems.ts';
import { counted } from '../text.ts';
import { classesOf, describeFlavor, isInspected, isSized, type NodeClass } from './classes.ts';
import { ClassFlavors } from './flavors.ts';
import { withOwnerIds } from './owners.ts';
import type { Rack } from './rack-file.ts';
import { describeNotes, describeSteps, isTouched, summarise } from './report.ts';
import { type RequestOptions, submit } from './submit.ts';
import type { Surroundings } from './surroundings.ts';
import { watchEnrolment } from './watch.ts';

export interface ImportOptions {
  readonly dryRun: boolean;
  readonly wait: boolean;
  readonly request: RequestOptions;
}

/** A rack that the cloud would take. */
interface Checked extends Surroundings {
  readonly call: AdminCall;
  readonly nodes: readonly WantedNode[];
  readonly outcomes: readonly ImportOutcome[];
  readonly flavors: ClassFlavors | undefined;
}

function refuseIfAny({ complain }: Surroundings, file: string, problems: readonly Problem[]): void {
  const lines = describeProblems(file, problems);
  complain(...lines);
  if (lines.length > 0) throw refusalOf(file, lines.length);
}

function flavorClashes(
  flavors: ClassFlavors,
  nodes: readonly WantedNode[],
  outcomes: readonly ImportOutcome[],
): Problem[] {
  const classByName = new Map(
    outcomes.map(({ name, resource_class: resourceClass }) => [name, resourceClass]),
  );
  return nodes.flatMap(({ line, name, resource_class: typed }) => {
    const resourceClass = classByName.get(name) ?? typed;
    const obstacle = resourceClass && flavors.obstacleTo(resourceClass);
    if (!obstacle) return [];
    const remedy = 'Give the class another name, or make a flavor for it yourself';
    return [
      { line, message: `The flavor ${obstacle} exists, and is not for nodes of this class. ${remedy}.` },
    ];
  });
}

/** Adds to the file's own problems those that only the cloud can find, and ends the command if there are any. */
async function check(rack: Rack, options: RequestOptions, around: Surroundings): Promise<Checked> {
  const { file } = rack;
  const problems = [...rack.problems];
  let checked: Checked;
  try {
    const call = await around.logIn();
    const nodes = await withOwnerIds(call, rack.nodes, problems);
    const { outcomes, problems: refusals } = await submit(call, nodes, options, true);
    const flavors = await ClassFlavors.load(call);
    problems.push(...refusals, ...(flavors ? flavorClashes(flavors, nodes, outcomes) : []));
    checked = { ...around, call, nodes, outcomes, flavors };
  } catch (error) {
    around.complain(...describeProblems(file, problems));
    throw error;
  }
  refuseIfAny(around, file, problems);
  return checked;
}

function lackingFlavors({ flavors }: Checked, outcomes: readonly ImportOutcome[]): NodeClass[] {
  return flavors ? classesOf(outcomes).filter(({ name }) => !flavors.has(name)) : [];
}

async function makeFlavors(
  { flavors, say, uninterrupted }: Checked,
  classes: readonly NodeClass[],
): Promise<void> {
  for (const nodeClass of classes) {
    await uninterrupted(async () => flavors?.make(nodeClass));
    say(`Made ${describeFlavor(nodeClass)}.`);
  }
}

function sayUnsized({ say }: Checked, classes: readonly NodeClass[]): void {
  for (const { name } of classes) {
    say(`The flavor ${name} needs the sizes that inspection finds. Run this again to make it.`);
  }
}

function foretell(checked: Checked): void {
  const { outcomes, flavors, say } = checked;
  say(...describeSteps(outcomes), ...describeNotes(outcomes), summarise(outcomes));
  for (const nodeClass of lackingFlavors(checked, outcomes)) {
    const flavor = isInspected(nodeClass)
      ? `the flavor ${nodeClass.name}, once inspection has found its sizes`
      : describeFlavor(nodeClass);
    say(`Would make ${flavor}.`);
  }
  if (!flavors) say('Would make no flavors, as the compute API is not served.');
  say('This was a dry run. Nothing was changed.');
}

/** Waits for the nodes, then makes the flavors whose sizes were still to be found. */
async function finish(
  checked: Checked,
  enrolling: readonly ImportOutcome[],
  unmade: readonly NodeClass[],
): Promise<void> {
  const { failures, nodes } = await watchEnrolment(checked.call, enrolling);
  const measured = unmade.map(({ name, members }) => ({
    name,
    members: members.map((member) => ({ ...member, properties: nodes.get(member.id)?.properties ?? {} })),
  }));
  const canBeMade = (nodeClass: NodeClass): boolean => failures === 0 || isSized(nodeClass);
  await makeFlavors(checked, measured.filter(canBeMade));
  sayUnsized(
    checked,
    measured.filter((nodeClass) => !canBeMade(nodeClass)),
  );

  const ready = enrolling.length - failures;
  if (ready > 0) checked.say(`${counted(ready, 'node is', 'nodes are')} now available.`);
  if (failures > 0) {
    throw new StartupError(
      `${counted(failures, 'node')} failed. Mend the cause and run this again to retry.`,
    );
  }
}

export async function importRack(rack: Rack, options: ImportOptions, around: Surroundings): Promise<void> {
  const { say } = around;
  const checked = await check(rack, options.request, around);
  if (rack.extraProperties.length > 0) say(`Kept as properties: ${rack.extraProperties.join(', ')}.`);
  if (options.dryRun) return foretell(checked);

  const { outcomes, problems } = await submit(checked.call, checked.nodes, options.request, false);
  refuseIfAny(around, rack.file, problems);
  say(
    ...describeSteps(outcomes.filter(({ is_new: isNew }) => !isNew)),
    ...describeNotes(outcomes),
    summarise(outcomes),
  );
  const lacking = lackingFlavors(checked, outcomes);
  if (!checked.flavors) say('Made no flavors, as the compute API is not served.');
  if (lacking.length === 0 && !outcomes.some(isTouched)) say('Nothing was changed.');

  const enrolling = outcomes.filter(({ enrolment }) => enrolment !== null);
  const mustWait = (nodeClass: NodeClass): boolean =>
    isInspected(nodeClass) && (options.wait || !isSized(nodeClass));
  await makeFlavors(
    checked,
    lacking.filter((nodeClass) => !mustWait(nodeClass)),
  );
  if (enrolling.length === 0) return;
  say(
    `Enrolling ${counted(enrolling.length, 'node')}. That goes on without this command; see "berth node list".`,
  );
  if (options.wait) await finish(checked, enrolling, lacking.filter(mustWait));
  else sayUnsized(checked, lacking.filter(mustWait));
}
