import type { ReactNode } from 'react';
import { suitsState } from '../../../src/portable/index.ts';
import { act, isBareMetal, isVmHost, type Server, useFlavors, useHypervisors } from '../api/compute.ts';
import { FormDialog } from '../ui/dialog.tsx';
import { type Option, Select } from '../ui/fields.tsx';
import type { Answers } from '../ui/form.ts';
import { byName, formatSize } from '../ui/format.ts';
import { ErrorNote } from '../ui/states.tsx';
import { isOfReservation } from './seats.ts';

const WAYS = [
  ['liveMigrate', 'Live: it keeps running'],
  ['migrate', 'Cold: it is stopped, and the move awaits a confirm'],
] as const;

export function MoveDialog({ server }: { readonly server: Server }): ReactNode {
  const { data: hypervisors = [], error } = useHypervisors();
  const hosts = hypervisors
    .filter((host) => isVmHost(host) && host.state === 'up' && host.status === 'enabled')
    .map(({ service }) => service.host)
    .filter((name) => name !== server['OS-EXT-SRV-ATTR:host'])
    .sort(byName);
  const move = (answers: Answers): Promise<unknown> => {
    const host = answers.optional('host') ?? null;
    const isLive = answers.text('way') === 'liveMigrate';
    return act(
      server,
      isLive ? { 'os-migrateLive': { host, block_migration: 'auto' } } : { migrate: { host } },
    );
  };
  return (
    <FormDialog
      title={`Move ${server.name}`}
      verb="Move"
      done="The move was accepted. The server's history has its result."
      submit={move}
    >
      <Select
        label="How"
        name="way"
        options={WAYS.filter(([way]) => suitsState(way, server['OS-EXT-STS:vm_state']))}
      />
      <Select
        label="To"
        name="host"
        options={[['', 'Any host that has room'], ...hosts.map((name): Option => [name, name])]}
      />
      <ErrorNote error={error} />
    </FormDialog>
  );
}

export function ResizeDialog({ server }: { readonly server: Server }): ReactNode {
  const { data: flavors = [], error } = useFlavors();
  const options = flavors
    .filter((flavor) => !isBareMetal(flavor) && !isOfReservation(flavor))
    // A disk cannot shrink.
    .filter(({ name, disk }) => name !== server.flavor.original_name && disk >= server.flavor.disk)
    .map((flavor): Option => [flavor.id, `${flavor.name}: ${formatSize(flavor)}`]);
  return (
    <FormDialog
      title={`Resize ${server.name}`}
      verb="Resize"
      done="The resize was accepted. The server's history has its result."
      submit={(answers) => act(server, { resize: { flavorRef: answers.text('flavor') } })}
    >
      <p>
        It is restarted, perhaps on another host. You then confirm the new size, or revert to the old one.
      </p>
      <Select label="Flavor" name="flavor" required options={options} />
      <ErrorNote error={error} />
    </FormDialog>
  );
}
