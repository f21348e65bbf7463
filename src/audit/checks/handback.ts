import { LEFTOVER } from '../../placement/index.ts';
import { groupBy, type Reader } from '../../platform/index.ts';
import { type Check, check, type Finding, probe } from '../check.ts';
import { classesOf, holdLimits, holdsFrom, IS_DEVICE, IS_ONE_TIME_USE, type StoredHold } from '../ledger.ts';
import { NODE_HOLDER } from './claims.ts';

const teardownWithoutClaim = probe<'server_id' | 'host'>(
  `select teardowns.id, server_id, hosts.name as host from teardowns join hosts on hosts.id = host_id
  where not exists (select 1 from allocations where consumer_id = teardowns.id)`,
  (row) =>
    `Host ${row.host} has not confirmed that server ${row.server_id} is gone, but its room there is free.`,
);

const uncleanNode = probe<'state'>(
  `select id, provision_state as state from nodes join inventories on provider_id = id
  where ${NODE_HOLDER} is null and provision_state != 'available' and reserved < total`,
  ({ id, state }) => `Node ${id} is ${state}, but its unit is on offer.`,
);

const uncleanDevice = probe<'name'>(
  `select id, name from providers join inventories on provider_id = id
  where ${IS_DEVICE} and ${IS_ONE_TIME_USE} and reserved < total
    and (used > 0 or exists (select 1 from device_cleanings where device_cleanings.provider_id = providers.id))`,
  ({ name }) => `The one-time-use device ${name} has been used and not cleaned, but is not reserved.`,
);

interface Occupant {
  readonly root_id: string;
  readonly id: string;
  readonly tenure: string | null;
  readonly resource_class: string;
  readonly amount: number;
}

const OCCUPANTS = `select root_id, consumers.id, tenure, resource_class, amount
  from providers join allocations on provider_id = providers.id join consumers on consumers.id = consumer_id
  where providers.managed = 1 and root_id in (select root_id from holds where granted > 0)`;

/** What a lease leaves on its own node passes to a leftover, while the lease may still have the node. */
function intruderOn(whole: StoredHold, strangers: readonly Occupant[]): string | undefined {
  const intruder = strangers.find(({ tenure }) => tenure !== LEFTOVER);
  return intruder && `Machine ${whole.rootId} was handed to ${whole.holderId} while ${intruder.id} is on it.`;
}

function shortageOn(
  granted: readonly StoredHold[],
  strangers: readonly Occupant[],
  limitOf: (resourceClass: string) => number,
): string | undefined {
  for (const name of classesOf(granted)) {
    const promised = granted.reduce((sum, hold) => sum + (hold.each?.[name] ?? 0) * hold.granted, 0);
    const taken = strangers.reduce((sum, each) => sum + (each.resource_class === name ? each.amount : 0), 0);
    if (taken === 0 || promised + taken <= limitOf(name)) continue;
    return `Machine ${granted[0]?.rootId} has handed out ${promised} of ${limitOf(name)} ${name} while others use ${taken}.`;
  }
  return undefined;
}

/** A hold is handed over only once what was there before has been confirmed gone. */
async function findEarlyHandovers(reader: Reader, now: number): Promise<Finding[]> {
  const limitOf = await holdLimits(reader);
  const occupants = groupBy(await reader.run<Occupant>(OCCUPANTS, []), (row) => row.root_id);
  return [...(await holdsFrom(reader, now))].flatMap(([subject, holds]) => {
    const granted = holds.filter((hold) => hold.granted > 0);
    const isStranger = ({ tenure }: Occupant): boolean =>
      !granted.some(({ holderId }) => holderId === tenure);
    const strangers = occupants.get(subject)?.filter(isStranger) ?? [];
    const whole = granted.find((hold) => hold.each === null);
    const message = whole
      ? intruderOn(whole, strangers)
      : shortageOn(granted, strangers, (name) => limitOf(subject, name));
    return message === undefined ? [] : [{ subject, message }];
  });
}

export const HANDBACK_CHECKS: readonly Check[] = [
  check('teardown-claim', 6, teardownWithoutClaim),
  check('node-cleaned', 6, uncleanNode),
  check('device-cleaned', 6, uncleanDevice),
  check('handover', 6, findEarlyHandovers),
];
