// What admins do to the things that servers stand on, while the servers are busy.
import { COMPUTE, NETWORKING } from './api.js';

/** Sends the request that `make` builds from one of the query's rows. */
function onSome(what, sql, make) {
  return (world) => {
    const row = world.random.pick(world.rows(sql));
    if (!row) return false;
    world.api.send(what, make(row, world));
  };
}

function switchService({ id, disabled }) {
  return ['PUT', `${COMPUTE}/os-services/${id}`, { status: disabled ? 'enabled' : 'disabled' }];
}

function floatAddress({ id }, { flatNetworkId }) {
  const floatingip = { floating_network_id: flatNetworkId, port_id: id };
  return ['POST', `${NETWORKING}/floatingips`, { floatingip }];
}

const deleteAt =
  (collection) =>
  ({ id }) => ['DELETE', `${collection}/${id}`];

const SERVER_PORTS = 'select id from ports where server_id is not null order by id';
const EMPTY_HOSTS =
  'select id from hosts where id not in (select host_id from servers where host_id is not null)';

export const SITE_REQUESTS = [
  [1, onSome('disable a host', 'select * from hosts where disabled = 0', switchService)],
  [3, onSome('enable a host', 'select * from hosts where disabled = 1', switchService)],
  [2, onSome('delete a host', EMPTY_HOSTS, deleteAt(`${COMPUTE}/os-services`))],
  [
    2,
    onSome('delete a snapshot', 'select id from images where name is not null', deleteAt('/image/v2/images')),
  ],
  [2, onSome('float an address', SERVER_PORTS, floatAddress)],
  [1, onSome('release an address', 'select id from floatingips', deleteAt(`${NETWORKING}/floatingips`))],
];
