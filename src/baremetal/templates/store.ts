import type { OrderedStep } from '../ramdisk/ramdisk.ts';
import { Records, type Stamped } from '../records.ts';

/** Steps that a deploy runs if its instance asks for the trait that is the template's name. */
export interface DeployTemplate extends Stamped {
  readonly name: string;
  readonly steps: readonly OrderedStep[];
}

export const templateRecords = new Records<DeployTemplate>({
  table: 'deploy_templates',
  noun: 'deploy template',
  json: ['extra', 'steps'],
  flags: [],
  unique: ['name'],
});
