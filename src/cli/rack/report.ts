import type { ImportOutcome } from '../../baremetal/index.ts';
import { counted } from '../text.ts';

export function isTouched({ is_new: isNew, changes, enrolment }: ImportOutcome): boolean {
  return isNew || changes.length > 0 || enrolment === 'begun';
}

function stepsOf(outcome: ImportOutcome): string[] {
  const { is_new: isNew, changes, enrolment, inspected } = outcome;
  return [
    ...(isNew ? [`add to the class ${outcome.resource_class}`] : []),
    ...(isNew && outcome.reservable ? ['make reservable'] : []),
    ...(changes.length > 0 ? [`update (${changes.join(', ')})`] : []),
    ...(enrolment === 'begun' ? [inspected ? 'inspect, erase disks' : 'erase disks'] : []),
  ];
}

/** A line for each node that something happens to. */
export function describeSteps(outcomes: readonly ImportOutcome[]): string[] {
  return outcomes.filter(isTouched).map((outcome) => `${outcome.name}: ${stepsOf(outcome).join(', ')}`);
}

export function describeNotes(outcomes: readonly ImportOutcome[]): string[] {
  return outcomes.flatMap(({ name, notes }) => notes.map((note) => `${name} ${note}.`));
}

export function summarise(outcomes: readonly ImportOutcome[]): string {
  const old = outcomes.filter(({ is_new: isNew }) => !isNew);
  const counts = {
    new: outcomes.length - old.length,
    updated: old.filter(({ changes }) => changes.length > 0).length,
    'to be tried again': old.filter(({ changes, enrolment }) => changes.length === 0 && enrolment === 'begun')
      .length,
    unchanged: old.filter((outcome) => !isTouched(outcome)).length,
  };
  const parts = Object.entries(counts).flatMap(([kind, count]) => (count > 0 ? [`${count} ${kind}`] : []));
  const summary = `${counted(outcomes.length, 'node')}: ${parts.join(', ')}.`;
  const reservable = outcomes.filter((outcome) => outcome.reservable).length;
  return reservable > 0 ? `${summary} Reservable: ${reservable}.` : summary;
}
