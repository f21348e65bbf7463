import { type ReactNode, useState } from 'react';
import { counted } from '../../../src/portable/index.ts';
import { type Flavor, useFlavors } from '../api/compute.ts';
import { type LeaseUse, useLeases, useLeaseUse } from '../api/reservation.ts';
import { useSession } from '../api/session.ts';
import { FormDialog } from '../ui/dialog.tsx';
import { Input, type Option, Select, TextArea } from '../ui/fields.tsx';
import { ErrorNote, Note } from '../ui/states.tsx';
import { BootFields, useBoot } from './boot-fields.tsx';
import { FlavorList, useFlavorChoice } from './flavor-choice.tsx';
import { type Batch, launch, type Wish } from './launch-plan.ts';
import { batchesOn, emptySeats, isOfReservation, machinesFor } from './seats.ts';

const ON_DEMAND = 'on demand';
const SPARE = 'spare';
const MOST_SERVERS = 200;

function usePlaces(current: string): Option[] {
  const { data: leases = [], isSuccess } = useLeases(['ACTIVE']);
  const spare: Option[] = [[SPARE, 'Idle reservable machines, until a lease needs them']];
  const places: Option[] = [
    [ON_DEMAND, 'On demand'],
    ...leases.map(({ id, name }): Option => [id, `The lease ${name}`]),
    ...(useSession().services.includes('reservation') ? spare : []),
  ];
  if (places.some(([place]) => place === current)) return places;
  return [...places, [current, isSuccess ? 'A lease that has ended' : 'The lease']];
}

function batchesAt(
  place: string,
  use: LeaseUse | undefined,
  flavor: Flavor,
  count: number,
): Batch[] | undefined {
  if (!Number.isInteger(count) || count < 1 || count > MOST_SERVERS) return undefined;
  if (place === ON_DEMAND) return [{ count, hints: {} }];
  if (place === SPARE) return [{ count, hints: { preemptible: 'true' } }];
  return use && batchesOn(use, flavor, count);
}

export function LaunchDialog({ leaseId }: { readonly leaseId?: string }): ReactNode {
  const [place, setPlace] = useState(leaseId ?? ON_DEMAND);
  const places = usePlaces(place);
  const lease = useLeaseUse(place === ON_DEMAND || place === SPARE ? undefined : place);
  const { data: use } = lease;
  const boot = useBoot(place === SPARE || Boolean(use?.machines.some(({ kind }) => kind === 'node')));
  const [typedCount, setTypedCount] = useState<string>();

  /** Until the user says otherwise, a lease is filled. */
  const countFor = (flavor: Flavor | undefined): number => {
    if (typedCount !== undefined) return Number(typedCount);
    return Math.min((use && flavor && emptySeats(use, flavor).length) || 1, MOST_SERVERS);
  };
  const wishFor = (flavor: Flavor): Wish | undefined => {
    const batches = batchesAt(place, use, flavor, countFor(flavor));
    if (!batches || !boot.isLoaded || !boot.values.imageId) return undefined;
    return { ...boot.values, flavorId: flavor.id, batches };
  };
  const isOffered = (flavor: Flavor): boolean =>
    use ? machinesFor(use, flavor).length > 0 : !isOfReservation(flavor);

  const flavors = useFlavors();
  const choice = useFlavorChoice(flavors.data?.filter(isOffered) ?? [], wishFor);
  const count = countFor(choice.chosen);
  const wish = choice.chosen && wishFor(choice.chosen);
  const verdict = choice.chosen && choice.verdictOf(choice.chosen);
  const taken = use?.servers.map(({ name }) => name) ?? [];

  return (
    <FormDialog
      title="Launch servers"
      verb="Launch"
      isWide
      isBlocked={!wish || verdict?.fits === false}
      done={`Launching ${counted(count, 'server')}.`}
      submit={async (answers) =>
        wish && launch(wish, { name: answers.text('name'), taken }, answers.exact('userData'))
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
          value={typedCount ?? count}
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
