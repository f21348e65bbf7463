import { type ReactNode, useEffect, useRef, useState } from 'react';
import {
  type ApiCall,
  ComputeClient,
  counted,
  type DrainOptions,
  drain,
  type Straggler,
} from '../../../src/portable/index.ts';
import type { Host } from '../api/compute.ts';
import { call, messageOf } from '../api/http.ts';
import { FormDialog, InfoDialog, openDialog } from '../ui/dialog.tsx';
import { Tick } from '../ui/fields.tsx';
import type { Answers } from '../ui/form.ts';
import { Detail, Report } from '../ui/layout.tsx';
import { Note } from '../ui/states.tsx';

const MOVES_AT_ONCE = 2;
const EVACUATE = 'Evacuation';

function Outcome({ host, lines, left }: { host: string; lines: string[]; left: Straggler[] }): ReactNode {
  return (
    <InfoDialog title={`Drain ${host}`}>
      <Report label="Moves" lines={lines} />
      {left.length === 0 && <Note tone="good">{host} is empty, and stays disabled.</Note>}
      {left.length > 0 && (
        <Note tone="bad">
          {counted(left.length, 'server')} could not leave {host}, which stays disabled.
        </Note>
      )}
      {left.map(({ id, name, obstacle }) => (
        <p key={id}>
          <Detail text={obstacle}>
            <a href={`#/servers/${id}`}>{name ?? id}</a>
          </Detail>
        </p>
      ))}
    </InfoDialog>
  );
}

/** The same steps as `berth host drain`. */
export function DrainDialog({ host }: { readonly host: Host }): ReactNode {
  const name = host.service.host;
  const [lines, setLines] = useState<string[]>([]);
  const underWay = useRef<AbortController>(null);
  useEffect(() => () => underWay.current?.abort(), []);

  const run = async (answers: Answers): Promise<void> => {
    underWay.current = new AbortController();
    const { signal } = underWay.current;
    const whileOpen: ApiCall = async (...request) => {
      signal.throwIfAborted();
      return call(...request);
    };
    const said: string[] = [];
    const say = (line: string): void => {
      said.push(line);
      setLines([...said]);
    };
    const options: DrainOptions = {
      host: name,
      parallel: MOVES_AT_ONCE,
      liveOnly: !answers.isTicked('restart'),
      evacuate: answers.isTicked('evacuate'),
      evacuateOption: EVACUATE,
      messageOf,
      onDisabled: (servers) => say(`${name} is disabled, and has ${counted(servers, 'server')}.`),
      onDeparture: (server, departure) =>
        say(`${server.name} ${'how' in departure ? departure.how : 'could not move'}.`),
    };
    const client = new ComputeClient(whileOpen);
    const service = await client.serviceOf(name);
    if (!service) throw new Error(`There is no host ${name}.`);
    const left = await drain(client, service, options);
    if (!signal.aborted) openDialog(<Outcome host={name} lines={said} left={left} />);
  };

  return (
    <FormDialog title={`Drain ${name}?`} verb="Drain" isDestructive isCancellable submit={run}>
      <p>
        It is disabled, and its servers are moved to other hosts. If you close this meanwhile, the moves under
        way finish and no more begin.
      </p>
      {host.state === 'down' ? (
        <Tick
          label={EVACUATE}
          name="evacuate"
          hint="The host is down. This makes its servers anew from their images, without their disks."
        />
      ) : (
        <Tick label="Restart a server that cannot move live" name="restart" />
      )}
      <Report label="Moves" lines={lines} />
    </FormDialog>
  );
}
