import type { ReactNode } from 'react';
import { call, path } from '../api/http.ts';
import { type Device, useDevices } from '../api/operator.ts';
import { type Actions, confirming } from '../ui/actions.tsx';
import { Tick } from '../ui/fields.tsx';
import { Detail, Page } from '../ui/layout.tsx';
import { useSwitch } from '../ui/location.ts';
import { Loaded } from '../ui/states.tsx';
import { Status } from '../ui/status.tsx';
import { type Column, Table } from '../ui/table.tsx';

const COLUMNS: Column<Device>[] = [
  ['Host', ({ host }) => host],
  ['Address', ({ address }) => <code>{address}</code>],
  ['Kind', (device) => <code>{`${device.vendor_id}:${device.product_id}`}</code>],
  ['Use', (device) => (device.one_time_use ? 'One-time' : 'Reusable')],
  [
    'State',
    ({ state, missing, cleaning_failure: failure }) => (
      <Detail text={failure} isBad>
        <Status value={state} /> {missing && <Status value="missing" />}
      </Detail>
    ),
  ],
  [
    'Holder',
    ({ holder }) =>
      holder?.server_id ? <a href={`#/servers/${holder.server_id}`}>A server</a> : holder?.consumer_uuid,
  ],
];

const ALL_CLEAN = {
  title: 'No device needs cleaning',
  hint: 'A one-time-use device waits here after its server has gone.',
};
const NO_DEVICES = {
  title: 'No devices',
  hint: "A host's agent offers the PCI devices that its settings name.",
};

function nameOf({ host, address }: Device): string {
  return `${address} of ${host}`;
}

function actionsOf(device: Device): Actions {
  if (!device.needs_cleaning) return [];
  const url = path`/berth/v1/devices/${device.host}/${device.address}`;
  return [
    confirming('Clean', {
      title: `Clean ${nameOf(device)}?`,
      consequence: "The host's cleaning command is run on it, which erases what is on it.",
      done: 'The cleaning has begun.',
      run: () => call('POST', `${url}/clean`),
    }),
    confirming('Declare clean', {
      title: `Declare ${nameOf(device)} clean?`,
      consequence: 'Berth erases nothing. The next server gets it, with whatever is still on it.',
      run: () => call('POST', `${url}/release`),
    }),
  ];
}

export function DevicesPage(): ReactNode {
  const [onlyDirty, setOnlyDirty] = useSwitch('dirty');
  return (
    <Page title="Devices">
      <Loaded query={useDevices()}>
        {(devices) => (
          <Table
            label="Devices"
            rows={devices.filter((device) => device.needs_cleaning || !onlyDirty)}
            filters={<Tick label="Only those to clean" checked={onlyDirty} onTick={setOnlyDirty} />}
            columns={COLUMNS}
            keyOf={nameOf}
            searchText={(device) => `${nameOf(device)} ${device.state}`}
            actionsOf={actionsOf}
            empty={onlyDirty ? ALL_CLEAN : NO_DEVICES}
          />
        )}
      </Loaded>
    </Page>
  );
}
