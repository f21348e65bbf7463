// What must hold after every step, whatever has gone wrong. Each check gives a line for each breach.
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { CHECKS, describeBreach } from '../../dist/audit/index.js';

const MOVES = ['migrate', 'resize', 'confirmResize', 'revertResize', 'live-migration'];

/** All of `berth audit`, on a connection that stays open. Opening one for each step would double the time of a run. */
function audit(world) {
  return world.read(async (reader) => {
    const lines = [];
    for (const { name, invariant, probes } of CHECKS) {
      for (const find of probes) {
        const findings = await find(reader, world.kernel.now);
        lines.push(...findings.map((finding) => describeBreach({ invariant, check: name, ...finding })));
      }
    }
    return lines;
  });
}

const holdersOf = ({ hosts }, id) => hosts.filter(({ guests }) => guests.has(id));

/** Capacity returns only when a guest is gone: its server, its move or its teardown has a claim until then. */
function* unclaimedGuests(world) {
  const claims = world.rows(`
    select hosts.name as host, coalesce(teardowns.server_id, server_migrations.server_id, consumer_id) as id
    from allocations join hosts using (provider_id)
    left join teardowns on teardowns.id = consumer_id
    left join server_migrations on server_migrations.id = consumer_id`);
  // Deleting a host's service gives up its claims.
  const abandoned = world.rows('select server_id from abandoned_guests').map((row) => row.server_id);
  for (const { name, guests } of world.hosts) {
    for (const [id, { state }] of guests) {
      if (claims.some((claim) => claim.host === name && claim.id === id)) continue;
      if (abandoned.includes(id)) continue;
      yield `Guest ${id} is ${state} on ${name}, where nothing has a claim for it.`;
    }
  }
}

/** The same for nodes: none is offered with a tenant's image on its disk. */
function* dirtyNodes(world) {
  const journal = path.join(world.dataDir, 'simulated.jsonl');
  const lines = existsSync(journal) ? readFileSync(journal, 'utf8').split('\n') : [];
  for (const { id, name } of world.rows("select id, name from nodes where provision_state = 'available'")) {
    const latest = lines.findLast((line) => line.startsWith(`["nodes","${id}"`));
    if (latest && JSON.parse(latest)[2].disk !== null) yield `Node ${name} is available, and was not erased.`;
  }
}

/** Only a delete or a shelve may destroy a server's last copy. */
function* lostDisks(world) {
  const servers = world.rows(`
    select id from servers
    where launched_at is not null and host_id is not null and other_image_id is null
      and id not in (select server_id from server_actions where action = 'delete')`);
  for (const { id } of servers) {
    if (holdersOf(world, id).length === 0) yield `No host has the disks of server ${id}.`;
  }
}

/** A move never runs both copies, unless an operator has vouched that a host is dead. */
function* guestsRunningTwice(world) {
  if (world.hasForcedDown) return;
  const moves = world.rows(`
    select server_id as id, source_name, destination_name,
      (select action from server_actions where server_id = move.server_id order by number desc limit 1) as action
    from server_migrations as move
    where number in (select max(number) from server_migrations group by server_id)`);
  for (const { id, source_name: source, destination_name: destination, action } of moves) {
    const running = holdersOf(world, id).filter(({ guests }) => guests.get(id).state === 'running');
    const ends = running.filter(({ name }) => name === source || name === destination);
    if (ends.length > 1 && MOVES.includes(action))
      yield `Guest ${id} runs on ${source} and on ${destination}.`;
  }
}

/** What was acknowledged is stored, whenever the control plane died. */
function* forgottenRequests(world) {
  const { servers, leases } = world.promises;
  for (const [table, ids] of Object.entries({ servers, leases })) {
    const stored = new Set(world.rows(`select id from ${table}`).map(({ id }) => id));
    for (const id of ids) {
      if (!stored.has(id)) yield `${id} was accepted, and is not among the ${table}.`;
    }
  }
}

export function refuse(breaches) {
  if (breaches.length > 0) throw new Error(breaches.join('\n'));
}

export async function checkInvariants(world) {
  const checks = [unclaimedGuests, dirtyNodes, lostDisks, guestsRunningTwice, forgottenRequests];
  refuse([...(await audit(world)), ...checks.flatMap((check) => [...check(world)])]);
}
