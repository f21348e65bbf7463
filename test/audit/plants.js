// By check: what is wrong, the SQL that makes it so, and the breach. `{name}` stands for that part of the busy cloud.

const endOperationsOf = (name) => `update operations set status = 'done' where subject = {${name}}`;
const setServer = (name, change) => `update servers set ${change} where id = {${name}}`;
const setNode = (name, change) => `update nodes set ${change} where id = {${name}}`;
const setVcpus = (name, amount) =>
  `update allocations set amount = ${amount} where consumer_id = {${name}} and resource_class = 'VCPU'`;
const dropClaim = (consumer) =>
  `delete from allocations where consumer_id = ${consumer}; delete from consumers where id = ${consumer}`;
const TEARDOWN = '(select id from teardowns)';

export const PLANTS = {
  'over-capacity': [
    [
      'an excess that only a cut since undone would explain',
      "update inventories set total = 2 where provider_id = {overdrawn} and resource_class = 'DISK_GB'",
      /outside has 5 DISK_GB allocated and a capacity of 2/,
    ],
    [
      'a claim past a host',
      setVcpus('active', 65),
      /Provider h1 has \d+ VCPU allocated and a capacity of 64/,
    ],
    [
      'a claim that takes back what it gave up after a cut',
      setVcpus('outsider', 6),
      /outside has 6 VCPU .* of 2/,
    ],
    [
      'a second holder of a device',
      `insert into allocations select {active}, provider_id, resource_class, 1 from allocations where provider_id = {heldDevice}`,
      /has 2 CUSTOM_PCI\w+ allocated and a capacity of 1/,
    ],
  ],
  overbooked: [
    [
      'two leases on one machine for a millisecond',
      'update holds set start_at = (select end_at - 1 from holds where holder_id = {whole}) where holder_id = {later}',
      /{h4} is held at .* by both lease {whole} and lease {later}/,
    ],
    [
      'instances beside a whole hold',
      'update holds set root_id = {h5}, start_at = 0 where holder_id = {window}',
      /{h5} is held at .* (maintenance {window} and lease|and maintenance {window})/,
    ],
    [
      'more instances than the host had before its cut',
      'update holds set units = 3 where holder_id = {shared}',
      /{h5} has 80 VCPU held at once, and never had more than 64/,
    ],
  ],
  tenure: [
    [
      'a server on demand',
      'update consumers set tenure = null where id = {onWhole}',
      /{onWhole} is on .* h4/,
    ],
  ],
  'usage-count': [
    [
      'a count that is one too high',
      'update inventories set used = used + 1 where provider_id = {overdrawn}',
      /outside counts 6 VCPU as used, but its allocations add up to 5/,
    ],
  ],
  'slot-count': [
    [
      'a slot too many',
      "update inventories set total = 3 where resource_class like 'CUSTOM_RESERVATION_%'",
      /{shared} was handed 2 instances on {h5}, and has 3 slots/,
    ],
  ],
  'allocation-owner': [
    ['the claim of a deleted server', setServer('active', 'deleted_at = 1'), /{active} \(INSTANCE\)/],
    ['the claim of a server on no host', setServer('active', 'host_id = null'), /{active} \(INSTANCE\)/],
    [
      'the claim of a closed migration',
      'update server_migrations set source_id = null, destination_id = null where id = {move}',
      /{move} \(MIGRATION\)/,
    ],
    ['the claim of a finished teardown', 'delete from teardowns', /\(TEARDOWN\)/],
    [
      'the claim of a free node',
      setNode('deploying', "provision_state = 'available'"),
      /{deploying} \(NODE\)/,
    ],
    [
      'allocations with no consumer',
      'delete from consumers where id = {outsider}',
      /allocations for {outsider}/,
    ],
    [
      'an empty consumer',
      'delete from allocations where consumer_id = {outsider}',
      /{outsider} holds nothing/,
    ],
    [
      'a claim that the API could change',
      'update consumers set managed = 0 where id = {active}',
      /server {active}/,
    ],
  ],
  'allocation-place': [
    [
      'a claim on another host',
      'update allocations set provider_id = {h2} where consumer_id = {active}',
      /{active} belongs on host h1, but has an allocation on h2/,
    ],
    [
      'a moving server that claims its source',
      'update allocations set provider_id = {h1} where consumer_id = {moving}',
      /{moving} belongs on host h2/,
    ],
    [
      'a claim on another node',
      'update allocations set provider_id = {managed} where consumer_id = {metal}',
      /{metal} belongs on node {metalNode}/,
    ],
  ],
  'server-claim': [
    [
      'no claim',
      dropClaim('{stopped}'),
      /Server {stopped} holds 0 VCPU, 0 MEMORY_MB, 0 DISK_GB, but needs 1 VCPU/,
    ],
    ['too large a claim', setVcpus('active', 2), /Server {active} holds 2 VCPU/],
    ['a move that holds nothing on its source', dropClaim('{move}'), /Migration {move} holds 0 VCPU/],
    [
      'a move that holds nothing on its destination',
      dropClaim('{migrated}'),
      /Server {migrated} holds 0 VCPU/,
    ],
    [
      'a resize in place without what it adds',
      dropClaim('{resized}'),
      /Server {resized} holds 1 VCPU.* needs 2 VCPU/,
    ],
  ],
  'node-claim': [['a deploy with no claim', dropClaim('{deploying}'), /Node {deploying} is in use/]],
  'node-instance': [
    [
      'a node that has let go of its server',
      setNode('metalNode', 'server_id = null'),
      /Server {metal} is on node/,
    ],
    [
      'a server that has let go of its node',
      setServer('metal', 'node_id = null'),
      /Node {metalNode} has the server/,
    ],
    ['a node whose allocation is gone', 'delete from node_allocations', /has the allocation {allocation}/],
    [
      'an allocation that its node forgot',
      'update nodes set allocation_id = null',
      /Allocation {allocation} has/,
    ],
  ],
  'port-owner': [
    [
      'the port of a deleted server',
      setServer('active', 'deleted_at = 1'),
      /{port} belongs to server {active}/,
    ],
    [
      'the port of a failed build',
      'update ports set server_id = {failed} where id = {port}',
      /{port} is kept by/,
    ],
    ['the ports of a deleted router', 'delete from routers', /has the role router/],
    ['the port of a deleted floating IP', 'delete from floatingips', /has the role floating/],
    [
      'an anchor with no nodes',
      "update ports set role = 'anchor' where id = {port}",
      /{port} has the role anchor/,
    ],
    [
      'a netboot port of a node at rest',
      "update ports set role = 'netboot', node_id = {managed} where id = {port}",
      /{port} has the role netboot/,
    ],
    ['a VIF on no NIC', 'update node_ports set vif_id = null', /is held by node {metalNode}/],
    [
      'a NIC with a stale VIF',
      'update node_ports set vif_id = {port} where node_id = {managed}',
      /{managed} carries/,
    ],
  ],
  'address-owner': [
    [
      'an address of no port',
      "update port_addresses set port_id = 'gone' where port_id = {port}",
      /given to gone/,
    ],
    [
      'a floating IP with no address',
      "update floatingips set floating_ip_address = '203.0.113.200'",
      /{floatingIp} is/,
    ],
    [
      'a floating IP to a lost address',
      'delete from port_addresses where port_id = {port}',
      /{floatingIp} leads to/,
    ],
  ],
  'free-pool': [
    [
      'a leaked address',
      'delete from port_addresses where port_id = {port}',
      /{subnet}, 192.0.2.\d+ is neither/,
    ],
    [
      'an address that would be given twice',
      "update port_addresses set address = '192.0.2.254' where port_id = {port}; delete from free_ranges where pool = {subnet}; " +
        "insert into free_ranges values ({subnet}, 'c0000202', 'c00002fe')",
      /{subnet}, 192.0.2.2 is listed as free/,
    ],
    ['a leaked VXLAN id', 'delete from network_segments where segmentation_id = 2', /vxlan, 2 is neither/],
  ],
  'hold-owner': [
    [
      'the hold of an ended lease',
      "update leases set status = 'TERMINATED' where id = {laterLease}",
      /held for {later}/,
    ],
    [
      'a hold on an on-demand host',
      'update holds set root_id = {h1} where holder_id = {later}',
      /hold on {h1}/,
    ],
    ['the hold of a deleted window', 'delete from maintenance_windows', /held for {window}/],
  ],
  'lease-holds': [
    [
      'a lease with no hold',
      'delete from holds where holder_id = {later}',
      /{laterLease} was promised 1 .* holds 0/,
    ],
    [
      'a hold that ends early',
      'update leases set end_at = end_at + 86400000 where id = {laterLease}',
      /{laterLease}/,
    ],
  ],
  'server-lease': [
    [
      'a server past its lease',
      "update leases set status = 'TERMINATED' where id = {wholeLease}",
      /{onWhole} runs on/,
    ],
  ],
  'quota-count': [
    ['a port too many', 'update port_counts set ports = ports + 1', /Project {project} is charged \d+ ports/],
    ['ports that are not counted', 'delete from port_counts', /Project {project} is charged 0 ports/],
    ['a charge too many', 'update compute_usage set cores = cores + 1', /Project {project} is charged/],
    ['no charge at all', 'delete from compute_usage', /Project {project} is charged 0 instances/],
  ],
  'segment-carriers': [
    ['a carrier that is not listed', "delete from segment_hosts where host = 'h1'", /Host h1 has a binding/],
    ['a carrier with no binding', "delete from port_bindings where host = 'h4'", /Host h4 is listed/],
  ],
  'lease-usage': [
    [
      'a machine that is not charged',
      'delete from lease_usage where reservation_id = {whole}',
      /{whole} has machine/,
    ],
    ['a charge that runs on', 'delete from holds where holder_id = {whole}', /{whole} is still charged/],
  ],
  'binding-owner': [
    [
      'a binding of no port',
      "update port_bindings set port_id = 'gone' where port_id = {port}",
      /for port gone/,
    ],
  ],
  'active-binding': [
    [
      'both ends of a move active',
      'drop index one_active_binding; update port_bindings set active = 1',
      /has 2 active bindings/,
    ],
    [
      'a binding on another host',
      "update port_bindings set host = 'h2' where port_id = {port}",
      /{port} is bound to h2/,
    ],
    [
      'no binding',
      'delete from port_bindings where port_id = {port}',
      /{port} is bound to no host, .* is on h1/,
    ],
    [
      'a binding of a shelved server',
      'update ports set server_id = {shelved} where id = {port}',
      /is on none/,
    ],
    [
      'a binding on another node',
      'update port_bindings set host = {managed} where host = {metalNode}',
      /{metal} is on/,
    ],
  ],
  'port-status': [
    [
      'ACTIVE on a failed binding',
      "update port_bindings set failure = 'no' where port_id = {port}",
      /{port} is ACTIVE/,
    ],
  ],
  'power-state': [
    [
      'a stopped server that reads running',
      setServer('stopped', 'power_state = 1'),
      /{stopped} is stopped with .* 1/,
    ],
    ['an active server that is off', setServer('active', 'power_state = 4'), /{active} is active with .* 4/],
    [
      'a server behind its node',
      setNode('metalNode', "power_state = 'power off'"),
      /{metal} .* reads power off/,
    ],
  ],
  'server-state': [
    ['active on no host', setServer('active', 'host_id = null'), /{active} is active on no host/],
    [
      'offloaded on a host',
      setServer('stopped', "vm_state = 'shelved_offloaded'"),
      /{stopped} .* still has a host/,
    ],
    ['half deleted', setServer('tornDown', 'deleted_at = null'), /{tornDown} has only one/],
    [
      'a resize with no migration',
      setServer('active', "vm_state = 'resized'"),
      /{active} is in VERIFY_RESIZE/,
    ],
  ],
  'image-state': [
    ['active with no data', 'update images set sha512 = null where id = {image}', /{image} is active/],
  ],
  'work-shown': [
    [
      'a move with no task',
      setServer('moving', 'task_state = null'),
      /server.live-move is running on {moving}/,
    ],
    ['a switch with no target', setNode('switching', 'target_power_state = null'), /node.power is running/],
    [
      'a deploy with no target',
      setNode('deploying', 'target_provision_state = null'),
      /node.provision is running/,
    ],
    [
      'two operations at once',
      'update operations set subject = {moving} where subject = {building}',
      /2 .* {moving}/,
    ],
  ],
  'server-work': [
    ['a build with no operation', endOperationsOf('building'), /{building} is spawning/],
    [
      'a task that its node is not doing',
      setServer('metal', "task_state = 'rebooting'"),
      /{metal} is rebooting/,
    ],
    [
      'an open action',
      'update server_actions set finished_at = null where server_id = {active}',
      /create of .*{active}/,
    ],
  ],
  'move-work': [
    ['an open move with no task', setServer('moving', 'task_state = null'), /{move} .* is left running/],
    [
      'a closed move with no end',
      'update server_migrations set source_id = null where id = {move}',
      /{move}/,
    ],
  ],
  'teardown-work': [
    ['no operation', `delete from operations where subject = ${TEARDOWN}`, /of server {tornDown}/],
  ],
  'node-work': [
    [
      'a power change with no operation',
      endOperationsOf('switching'),
      /{switching} is on its way to power on/,
    ],
    ['a deploy with no operation', endOperationsOf('deploying'), /{deploying} is wait call-back/],
    ['an allocation with no operation', "update node_allocations set state = 'allocating'", /{allocation}/],
  ],
  'device-work': [['a cleaning with no operation', endOperationsOf('dirtyDevice'), /Device {dirtyDevice}/]],
  'image-work': [
    ['a snapshot that nobody makes', setServer('captured', 'other_image_id = null'), /Image {snapshot}/],
  ],
  'lease-work': [
    [
      'a lease that is never due',
      'update leases set wake_at = null where id = {laterLease}',
      /{laterLease} is PENDING/,
    ],
    [
      'a lease that is due after its end',
      'update leases set wake_at = end_at + 1 where id = {wholeLease}',
      /{wholeLease}/,
    ],
  ],
  'failure-reason': [
    [
      'a silent operation',
      "update operations set status = 'failed' where subject = {building}",
      /of {building}, failed/,
    ],
    ['a silent server', setServer('failed', 'fault = null'), /{failed} is in ERROR/],
  ],
  'teardown-claim': [
    ['room given back early', dropClaim(TEARDOWN), /h3 has not confirmed that server {tornDown}/],
  ],
  'node-cleaned': [
    [
      'an unclean node on offer',
      'update inventories set reserved = 0 where provider_id = {managed}',
      /{managed} is/,
    ],
  ],
  'device-cleaned': [
    [
      'a dirty device on offer',
      'update inventories set reserved = 0 where provider_id = {dirtyDevice}',
      /h2/,
    ],
    [
      'a device in use that will be',
      'update inventories set reserved = 0 where provider_id = {heldDevice}',
      /h1/,
    ],
  ],
  handover: [
    [
      'a machine handed over before it is empty',
      "update consumers set tenure = 'preemptible' where id = {onWhole}",
      /{h4} was handed to {whole} while {onWhole} is on it/,
    ],
    [
      'instances handed over with no room',
      setVcpus('preemptible', 33),
      /{h5} has handed out 32 of 64 VCPU .* 33/,
    ],
  ],
};
