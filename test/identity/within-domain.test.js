import { expect, test } from 'vitest';
import { sharedIdentity } from './cloud.js';

const cloud = sharedIdentity();

test.each(['project', 'user', 'group', 'role'])(
  'a %s is shown by its id only within the domain given',
  async (kind) => {
    const domain = await cloud.create('domain');
    const made = await cloud.create(kind, { domain_id: domain.id });
    const show = (query) => cloud.admin.get(`/${kind}s/${made.id}?${query}`);

    expect((await show(`domain_id=${domain.id}`)).body).toEqual({ [kind]: made });
    expect((await show('domain_id=default')).status).toBe(404);
    expect((await show('colour=red')).status).toBe(400);
  },
);
