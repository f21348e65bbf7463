import { type ReactNode, useState } from 'react';
import { counted } from '../../../src/portable/index.ts';
import { call } from '../api/http.ts';
import { type Lease, leasePath } from '../api/reservation.ts';
import type { Session } from '../api/session.ts';
import { LaunchDialog } from '../servers/launch-dialog.tsx';
import { type Action, type Actions, confirming, opening } from '../ui/actions.tsx';
import { FormDialog } from '../ui/dialog.tsx';
import { LengthFields } from '../ui/fields.tsx';
import { formatTime } from '../ui/time.ts';
import { announce } from '../ui/toasts.tsx';

function ExtendDialog({ lease }: { readonly lease: Lease }): ReactNode {
  const [length, setLength] = useState('1d');
  const extend = async (): Promise<void> => {
    const reply = await call<{ lease: Lease }>('PUT', leasePath(lease.id), { extend_by: length });
    announce(`${lease.name} now ends ${formatTime(reply.lease.end_date)}.`);
  };
  return (
    <FormDialog title={`Extend ${lease.name}`} verb="Extend" submit={extend}>
      <p>It ends {formatTime(lease.end_date)}. Leases that follow it move to other machines, if they can.</p>
      <div className="row">
        <LengthFields label="By" value={length} onChange={setLength} />
      </div>
    </FormDialog>
  );
}

export function extending(lease: Lease): Action {
  return opening('Extend', <ExtendDialog lease={lease} />);
}

function ending(lease: Lease, afterwards?: () => void): Action {
  const run = async (): Promise<void> => {
    await call('DELETE', leasePath(lease.id));
    afterwards?.();
  };
  const { name, status } = lease;
  if (status === 'TERMINATED') {
    return confirming('Delete', {
      title: `Delete ${name}?`,
      consequence: 'It is over, and only its record goes.',
      run,
    });
  }
  // One that is pending now may have started by the time of the answer.
  const consequence = 'Its machines go back to the pool. Any servers on them are deleted with their disks.';
  return confirming('End lease', { title: `End ${name}?`, consequence, done: `${name} has ended.`, run });
}

export function leaseActions(
  lease: Lease,
  { project, services }: Session,
  afterEnding?: () => void,
): Actions {
  const { status } = lease;
  const canLaunch = status === 'ACTIVE' && lease.project_id === project.id && services.includes('compute');
  return [
    canLaunch && opening('Launch servers', <LaunchDialog leaseId={lease.id} />, true),
    !status.startsWith('TERMINAT') && extending(lease),
    status !== 'TERMINATING' && ending(lease, afterEnding),
  ];
}

export function describeDemand({ reservations }: Lease): string {
  const total = (key: 'min' | 'max' | 'amount'): number =>
    reservations.reduce((sum, each) => sum + (each[key] ?? 0), 0);
  const [least, most, instances] = [total('min'), total('max'), total('amount')];
  const parts = [
    most > 0 && `${least < most ? `${least} to ` : ''}${counted(most, 'machine')}`,
    instances > 0 && counted(instances, 'instance'),
  ];
  return parts.filter(Boolean).join(' and ');
}
