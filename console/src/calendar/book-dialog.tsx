import { type ReactNode, useState } from 'react';
import { counted, filterOf, wholeMachines } from '../../../src/portable/index.ts';
import { call, Refusal } from '../api/http.ts';
import { LEASES, type Lease } from '../api/reservation.ts';
import { isOperator, useSession } from '../api/session.ts';
import { BootFields, useBoot } from '../servers/boot-fields.tsx';
import { Buttons, opening } from '../ui/actions.tsx';
import { FormDialog } from '../ui/dialog.tsx';
import { Input, Tick } from '../ui/fields.tsx';
import type { Answers } from '../ui/form.ts';
import { formatTime, iso, type Period } from '../ui/time.ts';
import { announce } from '../ui/toasts.tsx';
import { type Condition, describeFilter } from './filter.ts';
import { PlanMaintenanceDialog } from './maintenance.tsx';
import { nextDay, PeriodFields, startText } from './period-fields.tsx';

const MOST_NAMES_SHOWN = 12;

interface BookProps {
  /** Without them, any that meet the conditions will do. */
  readonly machines?: readonly string[];
  readonly count?: number;
  readonly conditions: readonly Condition[];
  readonly period?: Period;
}

/** A filter has no "or", so each named machine is a reservation of its own. */
function reservationsFor(names: readonly string[]): object[] {
  return names.map((name) => wholeMachines(1, filterOf([['==', 'hypervisor_hostname', name]])));
}

function LaunchFields(): ReactNode {
  return <BootFields boot={useBoot(true)} />;
}

function launchIn(answers: Answers): object {
  const listOf = (name: string): string[] => [answers.text(name)].filter(Boolean);
  return {
    image_id: answers.text('imageId'),
    network_ids: listOf('networkId'),
    key_name: answers.exact('keyName') || undefined,
    security_groups: answers.optional('securityGroupId') && listOf('securityGroupId'),
  };
}

/** `crypto.randomUUID` is missing from a page that came without TLS. */
function randomKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join('-');
}

function listed(names: readonly string[]): string {
  const more = names.length - MOST_NAMES_SHOWN;
  return names.slice(0, MOST_NAMES_SHOWN).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

export function BookDialog({ machines, conditions, ...given }: BookProps): ReactNode {
  const session = useSession();
  const [period, setPeriod] = useState(given.period ?? nextDay);
  const [takesAny, setTakesAny] = useState(machines === undefined);
  const [launches, setLaunches] = useState(false);
  // If the answer is lost, another try finds the same lease and makes no second one.
  const [key] = useState(randomKey);

  const book = async (answers: Answers): Promise<void> => {
    const count = machines?.length ?? Number(answers.text('count'));
    const body = {
      name: answers.text('name'),
      start_date: startText(period),
      end_date: iso(period.end),
      reservations:
        machines && !takesAny ? reservationsFor(machines) : [wholeMachines(count, filterOf(conditions))],
      launch: launches ? launchIn(answers) : undefined,
    };
    const { lease } = await call<{ lease: Lease }>('POST', LEASES, body, { 'idempotency-key': key });
    announce(`Booked ${counted(count, 'machine')} as ${lease.name}.`);
  };

  const offerEarliest = (error: unknown): ReactNode => {
    const start = Date.parse(String(error instanceof Refusal && error.body.earliest_start));
    if (Number.isNaN(start)) return null;
    return (
      <button type="button" onClick={() => setPeriod({ start, end: start + period.end - period.start })}>
        Start {formatTime(start)}
      </button>
    );
  };

  return (
    <FormDialog
      title={machines ? `Book ${listed(machines)}` : 'Book machines'}
      verb="Book"
      submit={book}
      remedyFor={offerEarliest}
    >
      <Input label="Name of the lease" name="name" required maxLength={80} />
      {!machines && (
        <Input
          label="Machines"
          name="count"
          type="number"
          min={1}
          required
          defaultValue={given.count ?? 1}
          hint={describeFilter(conditions)}
        />
      )}
      <PeriodFields period={period} onChange={setPeriod} />
      {machines && (
        <Tick
          label={`Any ${counted(machines.length, 'machine')} will do`}
          hint={`${describeFilter(conditions)}. Berth can then move the lease off one that fails.`}
          onTick={setTakesAny}
        />
      )}
      {session.services.includes('compute') && (
        <Tick label="Launch a server on each machine when the lease starts" onTick={setLaunches} />
      )}
      {launches && <LaunchFields />}
      {machines && isOperator(session) && (
        <div className="toolbar">
          <Buttons
            actions={[
              opening(
                'Plan maintenance instead',
                <PlanMaintenanceDialog machines={machines} period={period} />,
              ),
            ]}
          />
        </div>
      )}
    </FormDialog>
  );
}
