import { beforeAll, expect, test } from 'vitest';
import { Client } from '../support/client.js';
import { outcome, useNetwork } from './support.js';

const cloud = useNetwork();
let project;

const namesIn = (items) => items.map((item) => item.name).join('');
const names = async (query) => namesIn(await project.list('networks', `${query}&sort_key=name`));

beforeAll(async () => {
  project = cloud.newProject();
  for (const name of 'dbeac') await project.network({ name, mtu: name < 'c' ? 1400 : 1450 });
});

test('filters combine, and a repeated one takes any of its values', async () => {
  expect(await names('name=a&name=e')).toBe('ae');
  expect(await names('name=a&name=e&mtu=1400')).toBe('a');
  expect(await names(`shared=False&description=&tenant_id=${project.projectId}`)).toBe('abcde');
  expect(await names('router:external=True')).toBe('');
  expect(await names('status=ACTIVE&admin_state_up=true&changed_since=2000-01-01')).toBe('abcde');
  expect(await names('changed_since=2999-01-01')).toBe('');
  expect(await names("name=' or 1=1 --")).toBe('');
});

test('sorting takes several keys, and fields narrows each item', async () => {
  const query = 'sort_key=status&sort_key=mtu&sort_key=name&sort_dir=asc&sort_dir=desc&sort_dir=asc';
  const networks = await project.list('networks', `${query}&fields=name&fields=qos_policy_id`);
  expect(networks).toEqual([...'cdeab'].map((name) => ({ name })));
});

test('links lead forwards and back through the pages', async () => {
  const follow = (page, rel) => {
    const { href } = page.networks_links.find((link) => link.rel === rel);
    return new Client(href, project.headers).ok('GET', '');
  };
  const first = await project.ok('GET', '/networks?limit=2&sort_key=name&fields=name');
  const second = await follow(first, 'next');
  const third = await follow(second, 'next');
  const back = await follow(third, 'previous');
  const pages = [first, second, third, back, await follow(back, 'previous'), await follow(back, 'next')];
  expect(pages.map((page) => namesIn(page.networks))).toEqual(['ab', 'cd', 'e', 'cd', 'ab', 'e']);
  expect(third.networks_links.map((link) => link.rel)).toEqual(['previous']);
});

test('subnets and ports page by any of their keys', async () => {
  const owner = cloud.newProject();
  for (const cidr of ['10.0.0.0/24', '10.0.1.0/24']) await owner.port(await owner.networkWith(cidr));
  for (const [plural, key] of [
    ['subnets', 'shared'],
    ['ports', 'binding:host_id'],
  ]) {
    const query = `project_id=${owner.projectId}&sort_key=${key}`;
    const [first, second] = await cloud.admin.list(plural, query);
    expect(await cloud.admin.list(plural, `${query}&marker=${first.id}`)).toEqual([second]);
  }
});

test.each(['colour=red', 'sort_key=colour', 'mtu=99999999999', 'shared=maybe', 'limit=-1', 'sort_key=tags'])(
  '%s is refused',
  async (query) => {
    expect(outcome(await project.get(`/networks?${query}`))).toBe('400 HTTPBadRequest');
  },
);

test('a list does not reveal what the caller may not see', async () => {
  const hidden = await cloud.newProject().network();
  expect(outcome(await project.get(`/networks?marker=${hidden.id}`))).toBe('404 NetworkNotFound');
  expect(await names(`id=${hidden.id}`)).toBe('');
  for (const path of ['/networks?provider:segmentation_id=1', '/ports?sort_key=binding:host_id']) {
    expect(outcome(await project.get(path))).toBe('403 PolicyNotAuthorized');
  }
});

test('one item is shown only within the project and network given', async () => {
  const owner = cloud.newProject();
  const network = await owner.network();
  const { port } = await owner.ok('POST', '/ports', { port: { network_id: network.id } });
  const show = (query) => owner.get(`/ports/${port.id}?${query}`);

  const scope = `network_id=${network.id}&project_id=${owner.projectId}&tenant_id=${owner.projectId}`;
  expect((await show(`${scope}&fields=id`)).body).toEqual({ port: { id: port.id } });
  expect((await show(`network_id=${port.id}`)).status).toBe(404);
  expect((await show(`project_id=${project.projectId}`)).status).toBe(404);
  expect((await show('colour=red')).status).toBe(400);
  expect((await owner.get(`/networks/${network.id}?network_id=${network.id}`)).status).toBe(400);
});
