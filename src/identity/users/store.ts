import { NamedTable } from '../entity-table.ts';
import type { User } from '../schema.ts';

export const users = new NamedTable<User>('users', 'user');
