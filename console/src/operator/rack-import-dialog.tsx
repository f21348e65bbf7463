import { type ReactNode, useState } from 'react';
import { upload, withQuery } from '../api/http.ts';
import { useSession } from '../api/session.ts';
import { closeDialog, Dialog, InfoDialog, openDialog } from '../ui/dialog.tsx';
import { Input, Tick } from '../ui/fields.tsx';
import { type Answers, useSubmission } from '../ui/form.ts';
import { Report } from '../ui/layout.tsx';
import { ErrorNote, Note } from '../ui/states.tsx';

const EXAMPLE = 'name,bmc address,username,password,mac,class,gpu model';

async function send(answers: Answers, isDryRun: boolean): Promise<string[]> {
  const file = answers.file('file');
  const url = withQuery('/berth/v1/rack-files', {
    name: file.name,
    dry_run: isDryRun,
    inspect: answers.isTicked('inspect'),
    reservable: answers.isTicked('reservable'),
  });
  // A browser will not read a file that has changed since it was chosen, so what is imported is what was checked.
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error('The file has changed or gone. Choose it again.');
  });
  return JSON.parse(await upload('POST', url, new Blob([bytes]))).rack_file.report;
}

/** An import erases disks, so it is only offered once its dry run is on the screen. */
export function RackImportDialog(): ReactNode {
  const [forecast, setForecast] = useState<string[]>();
  const { isBusy, error, onSubmit } = useSubmission(async (answers) => {
    if (!forecast) return setForecast(await send(answers, true));
    const report = await send(answers, false).finally(() => setForecast(undefined));
    openDialog(
      <InfoDialog title="The rack is imported" isWide>
        <Report label="What was done" lines={report} />
      </InfoDialog>,
    );
  });
  const canBeBooked = useSession().services.includes('reservation');
  return (
    <Dialog title="Import a rack" isWide isBusy={isBusy}>
      <form onSubmit={onSubmit} onChange={() => setForecast(undefined)}>
        <fieldset className="stack" disabled={isBusy}>
          <Input
            label="Rack file"
            name="file"
            type="file"
            required
            hint={`CSV or YAML, with a row for each node. For example: ${EXAMPLE}`}
          />
          {canBeBooked && <Tick label="Let leases book these nodes" name="reservable" />}
          <Tick label="Inspect every node, and not only those without a MAC" name="inspect" />
          {forecast && <Report label="What would be done" lines={forecast} />}
          {forecast && <Note tone="warn">Enrolling a node erases its disks.</Note>}
          <ErrorNote error={error} />
        </fieldset>
        <footer>
          <button type="button" disabled={isBusy} onClick={closeDialog}>
            Cancel
          </button>
          {/* A new element, so that a second press of the same key imports nothing. */}
          <button
            key={String(Boolean(forecast))}
            type="submit"
            className={forecast ? 'danger apart' : 'primary'}
            aria-busy={isBusy}
          >
            {forecast ? 'Erase and import' : 'Check the file'}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}
