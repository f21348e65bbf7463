import { baremetalMigrations } from '../baremetal/index.ts';
import { computeMigrations } from '../compute/index.ts';
import { fleetMigrations } from '../fleet/index.ts';
import { imageMigrations } from '../image/index.ts';
import { networkMigrations } from '../network/index.ts';
import { placementMigrations } from '../placement/index.ts';
import {
  appliedMigrations,
  type Engine,
  platformMigrations,
  type Reader,
  StartupError,
} from '../platform/index.ts';
import { reservationMigrations } from '../reservation/index.ts';

const AUDITED = [
  platformMigrations,
  placementMigrations,
  fleetMigrations,
  imageMigrations,
  networkMigrations,
  baremetalMigrations,
  computeMigrations,
  reservationMigrations,
];

/** The checks know one release's tables and rules, and would misjudge another's. */
export async function requireThisRelease(reader: Reader, engine: Engine): Promise<void> {
  const applied = await appliedMigrations(reader, engine);
  if (applied.length === 0) {
    throw new StartupError('The database is not one of Berth: berth serve has never used it.');
  }
  const surpluses = AUDITED.map(({ module, migrations }) => {
    return applied.filter((done) => done.module === module).length - migrations.length;
  });
  if (surpluses.some((surplus) => surplus > 0)) {
    throw new StartupError('The database is from a newer release of Berth. Audit it with that release.');
  }
  if (surpluses.some((surplus) => surplus < 0)) {
    throw new StartupError(
      'The database is from an older release of Berth. Start berth serve once to migrate it.',
    );
  }
}
