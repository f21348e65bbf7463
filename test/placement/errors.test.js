import { expect, test } from 'vitest';
import { expectRefusal, serviceForFile } from './support/service.js';

const service = serviceForFile();
const JSON_TYPE = { 'content-type': 'application/json' };
const UUID = '5d0c1a52-6f0e-4c57-9a54-0b3f3c1f7e11';
const bytes = (text) => new TextEncoder().encode(text);

test('an error has a status, a title, a detail and the request id, and from 1.23 a code', async () => {
  const path = `/resource_providers/${UUID}`;
  const { body, headers } = await service.at(22).get(path);
  const error = {
    status: 404,
    title: 'Not Found',
    detail: expect.stringContaining(`No resource provider with uuid ${UUID} found`),
    request_id: headers.get('x-openstack-request-id'),
  };
  expect(body).toEqual({ errors: [error] });
  expectRefusal(await service.at(23).get(path), 404, UUID, 'placement.undefined_code');
});

test('an unknown path is 404, and an unknown method 405 with the methods that exist', async () => {
  expectRefusal(await service.admin.get('/resource_suppliers'), 404);
  const reply = await service.admin.delete('/resource_providers');
  expectRefusal(reply, 405);
  expect(reply.headers.get('allow').split(/, ?/).sort()).toEqual(['GET', 'POST']);
});

test('only JSON is taken and given', async () => {
  const post = (text, headers) => service.admin.post('/resource_providers', bytes(text), headers);
  expectRefusal(await post('{"name": "a"}', { 'content-type': 'text/plain' }), 415, 'application/json');
  expectRefusal(await post('{"name": ', JSON_TYPE), 400, 'Malformed JSON');
  expect((await service.admin.get('/resource_providers', { accept: 'text/csv' })).status).toBe(406);
  expect((await post('{"name": "a"}', { 'content-type': 'application/json; charset=UTF-8' })).status).toBe(
    200,
  );
});

test.each([
  [{}, "'name' is a required property"],
  [[], "[] is not of type 'object'"],
  [{ name: 7 }, "7 is not of type 'string'"],
  [{ name: null }, "None is not of type 'string'"],
  [{ name: 'x'.repeat(201) }, 'is too long'],
  [{ name: 'a', uuid: 'b' }, "'b' is not a 'uuid'"],
  [{ name: 'a', rack: 7 }, "Additional properties are not allowed ('rack' was unexpected)"],
])("bad body %# is refused in jsonschema's words", async (body, wording) => {
  const reply = await service.admin.post('/resource_providers', body);
  expectRefusal(reply, 400, 'JSON does not validate');
  expectRefusal(reply, 400, wording);
});

const BAD_VALUE = 'placement.query.bad_value';
const ONE = 'resources=VCPU:1';

test.each([
  ['', 'at least one resources', 'placement.query.missing_value'],
  ['resources=', 'empty string'],
  ['resources=VCPU', 'Badly formed resources parameter'],
  ['resources=VCPU:two', 'expected positive integer amount'],
  ['resources=VCPU:0', 'amount >= 1'],
  ['resources=CUSTOM_NO:1', 'Invalid resource class'],
  [`${ONE}&limit=0`, 'Invalid query string'],
  [`${ONE}&colour=red`, 'colour'],
  [`${ONE}&required=CUSTOM_NO`, 'No such trait'],
  [`${ONE}&required=HW_NUMA_ROOT,`, 'empty trait'],
  [`${ONE}&required=HW_NUMA_ROOT,!HW_NUMA_ROOT`, 'Conflicting required and forbidden'],
  [`${ONE}&required=in:HW_NUMA_ROOT,!STORAGE_DISK_SSD`, 'does not support forbidden traits'],
  [`${ONE}&member_of=rack-7`, 'valid UUID'],
  [`${ONE}&member_of=${UUID},${UUID}`, 'must be prefixed'],
  [`${ONE}&in_tree=rack-7`, 'in_tree'],
  [`${ONE}&group_policy=spread`, 'spread'],
  ['resources1=VCPU:1&resources2=VCPU:1', 'group_policy'],
  [`${ONE}&required_A=HW_NUMA_ROOT`, 'same_subtree', BAD_VALUE],
  ['resources_A=VCPU:1&same_subtree=_A,_B', '_B', BAD_VALUE],
  [`${ONE}&resources_A=VCPU:1&same_subtree=_A,`, 'unsuffixed group', BAD_VALUE],
  [`${ONE}&root_required=HW_NUMA_ROOT,!HW_NUMA_ROOT`, 'root_required', BAD_VALUE],
  [`${ONE}&root_required=HW_NUMA_ROOT&root_required=HW_NUMA_ROOT`, 'once', 'placement.query.duplicate_key'],
])('the candidate query "%s" is refused', async (query, detail, code = 'placement.undefined_code') => {
  expectRefusal(await service.admin.get(`/allocation_candidates?${query}`), 400, detail, code);
});
