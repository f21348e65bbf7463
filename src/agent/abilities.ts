import type { Abilities, Driver } from './driver.ts';

/** The driver, once it is known to have the ability. */
export function ableTo<Name extends keyof Abilities>(driver: Driver, name: Name): Pick<Abilities, Name> {
  if (!driver[name]) throw new Error(`This host's driver lacks the ability ${name}.`);
  return driver as Pick<Abilities, Name>;
}
