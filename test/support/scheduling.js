export const hostOf = (server) => server['OS-EXT-SRV-ATTR:host'];
export const messageOf = (reply) => Object.values(reply.body)[0].message;
export const outcomeOf = (reply) => [reply.status, messageOf(reply)];

export async function flavorWith(admin, specs, fields) {
  const id = await admin.makeFlavor(fields);
  await admin.compute.ok('POST', `/flavors/${id}/os-extra_specs`, { extra_specs: specs });
  return id;
}

export function liftQuotas(admin, { projectId } = admin) {
  const quotas = { instances: -1, cores: -1, ram: -1, server_groups: -1, server_group_members: -1 };
  return admin.compute.ok('PUT', `/os-quota-sets/${projectId}`, { quota_set: quotas });
}

export async function makeGroup(tenant, policy, rules) {
  const body = { server_group: { name: policy, policy, rules } };
  return (await tenant.compute.ok('POST', '/os-server-groups', body)).server_group.id;
}

export function bodyOf(tenant, fields, hints) {
  return { server: { ...tenant.usual, ...fields }, 'os:scheduler_hints': hints };
}

/** The servers of one request, in their order, once they have no task. */
export async function bootAll(tenant, fields, hints, watcher = tenant) {
  const body = bodyOf(tenant, { ...fields, return_reservation_id: true }, hints);
  const { reservation_id: id } = await tenant.compute.ok('POST', '/servers', body);
  const { servers } = await tenant.compute.ok('GET', `/servers?reservation_id=${id}`);
  return Promise.all(servers.reverse().map((server) => watcher.settled(server.id)));
}

export function liveMigrate(admin, id, host = null) {
  return admin.act(id, { 'os-migrateLive': { host, block_migration: 'auto' } });
}

export async function destroyAll(admin) {
  const { servers } = await admin.compute.ok('GET', '/servers?all_tenants=1');
  await Promise.all(servers.map(({ id }) => admin.destroy(id)));
}

/** The Placement API's path for a host, and a client that speaks its newest version. */
export async function providerOf(admin, name) {
  const placement = admin.placement.with({ 'openstack-api-version': 'placement latest' });
  const [{ uuid }] = (await placement.ok('GET', `/resource_providers?name=${name}`)).resource_providers;
  const path = `/resource_providers/${uuid}`;
  const put = async (part, fields) => {
    const { generation } = await placement.ok('GET', path);
    await placement.ok('PUT', `${path}/${part}`, { ...fields, resource_provider_generation: generation });
  };
  return { uuid, path, placement, put };
}
