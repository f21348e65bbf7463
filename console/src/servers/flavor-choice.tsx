import { useQueries } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { type Flavor, isBareMetal } from '../api/compute.ts';
import { live } from '../api/queries.ts';
import { formatSize } from '../ui/format.ts';
import { dryRun, type Verdict, type Wish } from './launch-plan.ts';
import { isOfReservation } from './seats.ts';

/** A dry run takes its turn among the writes, so an open dialog must not ask for many. */
const MOST_TRIED = 8;
const MOST_BATCHES_TRIED = 3;
const RETRY_MS = 5000;

interface FlavorChoice {
  readonly flavors: readonly Flavor[];
  readonly chosen: Flavor | undefined;
  verdictOf(flavor: Flavor): Verdict | undefined;
  choose(flavorId: string): void;
}

/** Tries the flavors on the wish as it changes. Until the user chooses, the smallest that fits is taken. */
export function useFlavorChoice(
  flavors: readonly Flavor[],
  wishFor: (flavor: Flavor) => Wish | undefined,
): FlavorChoice {
  const [chosenId, choose] = useState<string>();
  const chosen = flavors.find(({ id }) => id === chosenId);
  const tried = flavors.filter((flavor, index) => index < MOST_TRIED || flavor === chosen);
  const wishes = tried.flatMap((flavor) => wishFor(flavor) ?? []);
  const results = useQueries({
    queries: wishes.map((wish) => ({
      ...live(['dry run', wish], () => dryRun(wish, wish.batches.slice(0, MOST_BATCHES_TRIED))),
      refetchInterval: RETRY_MS,
    })),
  });
  const verdictOf = ({ id }: Flavor): Verdict | undefined =>
    results[wishes.findIndex(({ flavorId }) => flavorId === id)]?.data;
  const usual = flavors.find((flavor) => verdictOf(flavor)?.fits) ?? flavors[0];
  return { flavors, chosen: chosen ?? usual, verdictOf, choose };
}

export function FlavorList({ flavors, chosen, verdictOf, choose }: FlavorChoice): ReactNode {
  return (
    <fieldset className="field">
      <legend>Flavor</legend>
      <div className="choices card">
        {flavors.map((flavor) => {
          const verdict = verdictOf(flavor);
          return (
            <label key={flavor.id}>
              <input
                type="radio"
                name="flavor"
                checked={flavor === chosen}
                onChange={() => choose(flavor.id)}
                onClick={() => choose(flavor.id)}
              />
              <b>{isOfReservation(flavor) ? 'As booked' : flavor.name}</b>
              <small>
                {isBareMetal(flavor) && 'A whole node: '}
                {formatSize(flavor)}
              </small>
              {verdict && (
                <span className={verdict.fits ? 'status good' : 'status'} title={verdict.message}>
                  {verdict.fits ? 'Fits' : 'Does not fit'}
                </span>
              )}
            </label>
          );
        })}
        {flavors.length === 0 && <p className="no-match">There are no flavors. An operator makes them.</p>}
      </div>
    </fieldset>
  );
}
