import { type ReactNode, useState } from 'react';
import { counted } from '../../../src/portable/index.ts';
import { type Flavor, isBareMetal, useFlavors } from '../api/compute.ts';
import { type LeaseUse, useLeases, useLeaseUse } from '../api/reservation.ts';
import { useSession } from '../api/session.ts';
import { FormDialog } from '../ui/dialog.tsx';
import { Input, type Option, Select, TextArea } from '../ui/fields.tsx';
import { ErrorNote, Note } from '../ui/states.tsx';
import { BootFields, useBoot } from './boot-fields.tsx';
import { FlavorList, useFlavorChoice } from './flavor-choice.tsx';
import { type Batch, batchesOn, emptySeats, launch } from './launch-plan.ts';

const ON_DEMAND = 'on demand';
const SPARE = 'spare';
const MOST_SERVERS = 200;

function usePlaces(): Option[] {
  const { data: leases = [] } = useLeases(['ACTIVE']);
  const spare: Option[] = [[SPARE, 'Idle reservable machines, until a lease needs them']];
  return [
    [ON_DEMAND, 'On demand'],
    ...leases.map(({ id, name }): Option => [id, `The lease ${name}`]),
    ...(useSession().services.includes('reservation') ? spare : []),
  ];
}

/** On a lease, only those that its kind of machine can take. */
function flavorsFor(flavors: readonly Flavor[], use: LeaseUse | undefined): readonly Flavor[] {
  if (!use) return flavors.filter(({ name }) => !name.startsWith('reservation:'));
  return flavors.filter((flavor) =>
    use.machines.some(({ kind, instances, reservation_id: id }) => {
      if (instances !== null) return flavor.id === id;
      return (kind === 'node') === isBareMetal(flavor);
    }),
  );
}

function batchesAt(place: string, use: LeaseUse | undefined, count: number): Batch[] | undefined {
  if (place === ON_DEMAND) return [{ count, hints: {} }];
  if (place === SPARE) return [{ count, hints: { preemptible: 'true' } }];
  return use && batchesOn(use, count);
}

export function LaunchDialog({ leaseId }: { readonly leaseId?: string }): ReactNode {
  const places = usePlaces();
  const [place, setPlace] = useState(leaseId ?? ON_DEMAND);
  const lease = useLeaseUse(place === ON_DEMAND || place === SPARE ? undefined : place);
  const [typedCount, setTypedCount] = useState<string>();
  const countText =
    typedCount ?? String(Math.min((lease.data && emptySeats(lease.data).length) || 1, MOST_SERVERS));
  const count = Number(countText);
  const isCount = Number.isInteger(count) && count >= 1 && count <= MOST_SERVERS;

  const boot = useBoot();
  const batches = isCount ? batchesAt(place, lease.data, count) : undefined;
  const wish = batches && boot.isLoaded && boot.values.imageId ? { ...boot.values, batches } : undefined;
  const flavors = useFlavors();
  const choice = useFlavorChoice(flavorsFor(flavors.data ?? [], lease.data), wish);
  const verdict = choice.verdictOf(choice.flavorId);

  return (
    <FormDialog
      title="Launch servers"
      verb="Launch"
      isWide
      isBlocked={!wish || !choice.flavorId || verdict?.fits === false}
      done={`Launching ${counted(count, 'server')}.`}
      submit={async (answers) =>
        wish &&
        launch({ ...wish, flavorId: choice.flavorId }, answers.text('name'), answers.exact('userData'))
      }
    >
      <div className="row">
        <Input label="Name" name="name" required maxLength={240} />
        <Select
          label="Where"
          options={places}
          value={place}
          onChange={({ target }) => setPlace(target.value)}
        />
        <Input
          label="Count"
          type="number"
          min={1}
          max={MOST_SERVERS}
          required
          value={countText}
          onChange={({ target }) => setTypedCount(target.value)}
        />
      </div>
      <FlavorList {...choice} />
      <BootFields boot={boot} />
      <details>
        <summary>User data</summary>
        <TextArea label="A script or cloud-config for the first boot" name="userData" />
      </details>
      <ErrorNote error={flavors.error ?? lease.error} />
      {verdict?.fits === false ? (
        <Note tone="warn">{verdict.message}</Note>
      ) : (
        <Note tone={verdict && 'good'}>
          {verdict ? `There is room for ${counted(count, 'server')}.` : 'It is not yet known what fits.'}
        </Note>
      )}
    </FormDialog>
  );
}
