import { hostRouters } from '../../src/network/routers/index.ts';

/** An external network with one subnet. */
export function makeOutside(cloud, cidr = '198.51.100.0/24', fields = {}) {
  return cloud.admin.networkWith(cidr, { 'router:external': true, ...fields });
}

export function gatewayTo(network, fields = {}) {
  return { external_gateway_info: { network_id: network.id, ...fields } };
}

export async function makeRouter(project, fields = {}) {
  return (await project.ok('POST', '/routers', { router: fields })).router;
}

export function changeRouter(project, router, fields) {
  return project.put(`/routers/${router.id}`, { router: fields });
}

export function join(project, router, body) {
  return project.put(`/routers/${router.id}/add_router_interface`, body);
}

export function leave(project, router, body) {
  return project.put(`/routers/${router.id}/remove_router_interface`, body);
}

/** A new project with a network, a port on it, and a router between it and `outside`. */
export async function makeSite(cloud, outside) {
  const project = cloud.newProject();
  const inside = await project.networkWith('10.0.0.0/24');
  const router = await makeRouter(project, gatewayTo(outside));
  const link = await project.ok('PUT', `/routers/${router.id}/add_router_interface`, {
    subnet_id: inside.subnet.id,
  });
  return { project, inside, router, link, port: await project.port(inside) };
}

export function requestFloatingIp(project, outside, fields = {}) {
  return project.post('/floatingips', { floatingip: { floating_network_id: outside.id, ...fields } });
}

export async function makeFloatingIp(project, outside, fields = {}) {
  const floatingip = { floating_network_id: outside.id, ...fields };
  return (await project.ok('POST', '/floatingips', { floatingip })).floatingip;
}

export function portsOf(cloud, device) {
  return cloud.admin.list('ports', `device_id=${device.id}&sort_key=device_owner&sort_dir=asc`);
}

/** What the router's host is to be sent. */
export async function wantedOf(cloud, router) {
  return (await cloud.app.db.read((reader) => hostRouters(reader, [router.id]))).get(router.id);
}
