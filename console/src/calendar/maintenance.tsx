import { type ReactNode, useState } from 'react';
import { call, path } from '../api/http.ts';
import { useItem } from '../api/queries.ts';
import { Buttons, deleting } from '../ui/actions.tsx';
import { FormDialog, InfoDialog } from '../ui/dialog.tsx';
import { Input } from '../ui/fields.tsx';
import { Facts } from '../ui/layout.tsx';
import { Loaded, Note } from '../ui/states.tsx';
import { formatTime, iso, type Period } from '../ui/time.ts';
import { nextDay, PeriodFields, startText } from './period-fields.tsx';

const WINDOWS = '/berth/v1/maintenance-windows';

interface MaintenanceWindow {
  readonly id: string;
  readonly machines: string[];
  readonly start: string;
  readonly end: string;
  readonly reason: string | null;
}

export function PlanMaintenanceDialog(props: { machines: readonly string[]; period?: Period }): ReactNode {
  const { machines } = props;
  const [period, setPeriod] = useState(props.period ?? nextDay);
  const plan = (reason: string | undefined): Promise<unknown> => {
    const window = { machines, start: startText(period), end: iso(period.end), reason };
    return call('POST', WINDOWS, { maintenance_window: window });
  };
  return (
    <FormDialog title="Plan maintenance" verb="Plan" submit={(answers) => plan(answers.optional('reason'))}>
      <p>No lease gets {machines.join(', ')} in this time. Leases that have not started make way.</p>
      <PeriodFields period={period} onChange={setPeriod} />
      <Input label="Reason" name="reason" />
    </FormDialog>
  );
}

function WindowFacts({ window }: { readonly window: MaintenanceWindow | undefined }): ReactNode {
  if (!window) return <Note>This maintenance is over.</Note>;
  const url = path`/berth/v1/maintenance-windows/${window.id}`;
  return (
    <>
      <Facts
        facts={[
          ['Start', formatTime(window.start)],
          ['End', formatTime(window.end)],
          ['Machines', window.machines.join(', ')],
          ['Reason', window.reason],
        ]}
      />
      <div className="toolbar">
        <Buttons
          actions={[
            deleting('this maintenance', 'Its machines can then be booked for that time.', url, 'Remove'),
          ]}
        />
      </div>
    </>
  );
}

export function MaintenanceWindowDialog({ id }: { readonly id: string }): ReactNode {
  const windows = useItem<MaintenanceWindow[]>(WINDOWS, 'maintenance_windows');
  return (
    <InfoDialog title="Maintenance">
      <Loaded query={windows}>
        {(data) => <WindowFacts window={data.find((each) => each.id === id)} />}
      </Loaded>
    </InfoDialog>
  );
}
