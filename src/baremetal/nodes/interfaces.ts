import { badRequest } from '../../platform/index.ts';
import {
  type DriverName,
  defaultInterfaces,
  HARDWARE_TYPES,
  INTERFACE_KINDS,
  type InterfaceKind,
  type Interfaces,
} from './hardware-types.ts';

/** Null asks for the driver's default. */
export type InterfaceChoices = { readonly [Kind in InterfaceKind]?: string | null | undefined };

/** The drivers that a request may name. */
export function requireDriver(name: string): DriverName {
  if (name === 'simulated') throw badRequest('Nodes of the driver simulated come only from --simulate.');
  if (Object.hasOwn(HARDWARE_TYPES, name)) return name as DriverName;
  const known = Object.keys(HARDWARE_TYPES).filter((driver) => driver !== 'simulated');
  throw badRequest(`Berth has no driver '${name}'. It has ${known.join(', ')}.`);
}

export function chooseInterfaces(driver: DriverName, choices: InterfaceChoices = {}): Interfaces {
  const interfaces = { ...defaultInterfaces(driver) };
  for (const kind of INTERFACE_KINDS) {
    const offered: readonly string[] = HARDWARE_TYPES[driver][kind];
    const chosen = choices[kind] ?? interfaces[kind];
    if (!offered.includes(chosen)) {
      throw badRequest(
        `The driver ${driver} has no ${kind} interface '${chosen}'. It has ${offered.join(', ')}.`,
      );
    }
    interfaces[kind] = chosen;
  }
  return interfaces;
}
