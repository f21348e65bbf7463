import { Records, type Stamped } from '../records.ts';

export interface Chassis extends Stamped {
  readonly description: string | null;
}

export const chassisRecords = new Records<Chassis>({
  table: 'chassis',
  noun: 'chassis',
  json: ['extra'],
  flags: [],
  unique: [],
});
