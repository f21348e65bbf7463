import type { Power } from '../bmc.ts';
import { listAt, textAt, valueAt } from './json.ts';
import type { System } from './system.ts';

const POWER_OF_STATE = new Map<unknown, Power>([
  ['On', 'power on'],
  ['Paused', 'power on'],
  ['PoweringOff', 'power on'],
  ['Off', 'power off'],
  ['PoweringOn', 'power off'],
]);

interface Way {
  /** The best first. */
  readonly resetTypes: readonly string[];
  /** Many BMCs answer an error if they are asked for the state that they have, or are on the way to. */
  readonly needlessIn: readonly unknown[];
  /** The button toggles, so it only serves in this state. */
  readonly buttonIn?: string;
}

const WAYS = {
  'power on': { resetTypes: ['On', 'ForceOn'], needlessIn: ['On', 'PoweringOn'], buttonIn: 'Off' },
  'power off': { resetTypes: ['ForceOff'], needlessIn: ['Off'] },
  'soft power off': { resetTypes: ['GracefulShutdown'], needlessIn: ['Off', 'PoweringOff'], buttonIn: 'On' },
  nmi: { resetTypes: ['Nmi'], needlessIn: [] },
} satisfies Record<string, Way>;

export function powerOf({ service, body, link }: System): Power {
  const power = POWER_OF_STATE.get(valueAt(body, 'PowerState'));
  // A BMC that is starting has none yet, so this is no refusal.
  if (!power) throw new Error(service.refusal(`gave no power state for ${link}`).message);
  return power;
}

/** Undefined if the BMC does not say. */
async function allowedResetTypes({ service }: System, action: unknown): Promise<unknown[] | undefined> {
  const listed = listAt(action, 'ResetType@Redfish.AllowableValues');
  const infoLink = textAt(action, '@Redfish.ActionInfo');
  if (listed || infoLink === undefined) return listed;
  const { body } = await service.send({ method: 'GET', link: infoLink });
  const parameter = listAt(body, 'Parameters')?.find((entry) => textAt(entry, 'Name') === 'ResetType');
  return listAt(parameter, 'AllowableValues');
}

export async function reset(system: System, command: keyof typeof WAYS): Promise<void> {
  const { service, body } = system;
  const { resetTypes, needlessIn, buttonIn }: Way = WAYS[command];
  const state = valueAt(body, 'PowerState');
  if (needlessIn.includes(state)) return;

  const action = valueAt(body, 'Actions', '#ComputerSystem.Reset');
  const link = textAt(action, 'target');
  if (link === undefined) throw service.refusal(`has no reset action for ${system.link}`);
  const allowed = await allowedResetTypes(system, action);
  const usable =
    buttonIn !== undefined && state === buttonIn ? [...resetTypes, 'PushPowerButton'] : resetTypes;
  const type = usable.find((candidate) => !allowed?.length || allowed.includes(candidate));
  if (!type) throw service.refusal(`has no reset of type ${resetTypes[0]}, only ${allowed?.join(', ')}`);
  const reply = await service.send({ method: 'POST', link, body: { ResetType: type } });
  service.check(reply, `do a reset of type ${type}`);
}
