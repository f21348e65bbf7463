import { type Check, check, probe } from '../check.ts';

const ofNoServer = probe<'owner'>(
  `select ports.id, coalesce(server_id, device_id) as owner
  from ports left join servers on servers.id = server_id and deleted_at is null
  where (server_id is not null or made_for_server = 1) and servers.id is null`,
  ({ id, owner }) => `Port ${id} belongs to server ${owner}, which is gone.`,
);

const ofFailedBuild = probe<'server_id'>(
  `select ports.id, server_id from servers join ports on server_id = servers.id
  where vm_state = 'error' and host_id is null and servers.node_id is null`,
  (row) => `Port ${row.id} is kept by server ${row.server_id}, whose build has failed.`,
);

/** The ports that Berth makes for its own needs. */
const ofNoService = probe<'role'>(
  `select id, role from ports where role != 'guest' and not case role
    when 'router' then exists (select 1 from routers where routers.id = router_id)
    when 'floating' then exists (select 1 from floatingips where floating_port_id = ports.id)
    when 'anchor' then exists (
      select 1 from ports as cabled where cabled.network_id = ports.network_id and cabled.node_link = 'cabled'
    )
    else exists (select 1 from node_sides where node_sides.node_id = ports.node_id and side = 'provisioning')
  end`,
  ({ id, role }) => `Port ${id} has the role ${role}, and what it was made for no longer needs it.`,
);

const VIFS = `(
  select node_id, vif_id from node_ports where vif_id is not null
  union select node_id, vif_id from node_port_groups where vif_id is not null
) as vifs`;

const onNoNic = probe<'node_id'>(
  `select id, node_id from ports where role = 'guest' and node_id is not null
  except select vif_id, node_id from ${VIFS}`,
  (row) => `Port ${row.id} is held by node ${row.node_id}, and no NIC of that node carries it.`,
);

const nicWithoutPort = probe<'vif_id'>(
  `select vifs.node_id as id, vif_id from ${VIFS}
  where not exists (select 1 from ports where ports.id = vif_id and ports.node_id = vifs.node_id)`,
  (row) => `A NIC of node ${row.id} carries ${row.vif_id}, which is no port of that node.`,
);

const addressOfNoPort = probe<'address' | 'subnet_id'>(
  `select port_id as id, address, subnet_id from port_addresses
  left join ports on ports.id = port_id
  left join subnets on subnets.id = subnet_id
  where ports.id is null or subnets.id is null or ports.network_id != subnets.network_id`,
  (row) =>
    `Address ${row.address} of subnet ${row.subnet_id} is given to ${row.id}, which is no port of that network.`,
);

const floatingWithoutAddress = probe<'address'>(
  `select id, floating_ip_address as address from floatingips where not exists (
    select 1 from port_addresses as own where own.port_id = floating_port_id and own.address = floating_ip_address
  )`,
  ({ id, address }) => `Floating IP ${id} is ${address}, which its own port does not hold.`,
);

const floatingToNowhere = probe<'address' | 'port_id'>(
  `select id, fixed_ip_address as address, port_id from floatingips where port_id is not null and not exists (
    select 1 from port_addresses as fixed where fixed.port_id = floatingips.port_id and fixed.address = fixed_ip_address
  )`,
  (row) => `Floating IP ${row.id} leads to ${row.address}, which port ${row.port_id} does not have.`,
);

export const PORT_CHECKS: readonly Check[] = [
  check('port-owner', 2, ofNoServer, ofFailedBuild, ofNoService, onNoNic, nicWithoutPort),
  check('address-owner', 2, addressOfNoPort, floatingWithoutAddress, floatingToNowhere),
];
