import type { ReactNode } from 'react';
import { call, path, Refusal } from '../api/http.ts';
import { useItem } from '../api/queries.ts';
import { type Named, type Session, setSession, useSession } from '../api/session.ts';
import { NewPasswordFields, newPasswordIn } from '../shell/new-password.tsx';
import { deleting, forAll, opening } from '../ui/actions.tsx';
import { FormDialog } from '../ui/dialog.tsx';
import { download } from '../ui/download.ts';
import { Input, type Option, Select } from '../ui/fields.tsx';
import type { Answers } from '../ui/form.ts';
import { Page, Section } from '../ui/layout.tsx';
import { LiveTable } from '../ui/table.tsx';
import { DAY_MS, formatTime, iso } from '../ui/time.ts';
import { cloudsFileWithKey, cloudsFileWithoutSecret } from './clouds-file.ts';

const USAGE = `export OS_CLIENT_CONFIG_FILE=~/Downloads/clouds.yaml OS_CLOUD=berth
openstack server list
berth lease list`;

const LIFETIMES: Option[] = [
  ['90', '90 days'],
  ['7', 'A week'],
  ['365', 'A year'],
  ['', 'Until it is revoked'],
];

interface Credential extends Named {
  readonly project_id: string;
  readonly expires_at: string | null;
}

function credentialsOf({ user }: Session): string {
  return path`/identity/v3/users/${user.id}/application_credentials`;
}

function DownloadDialog(): ReactNode {
  const session = useSession();
  const make = async (answers: Answers): Promise<void> => {
    const days = answers.optional('days');
    const wanted = {
      name: answers.text('name'),
      expires_at: days && iso(Date.now() + Number(days) * DAY_MS),
    };
    type Made = { application_credential: { id: string; secret: string } };
    const made = await call<Made>('POST', credentialsOf(session), { application_credential: wanted });
    download('clouds.yaml', cloudsFileWithKey(session, made.application_credential));
  };
  return (
    <FormDialog title="Download clouds.yaml" verb="Download" submit={make}>
      <p>
        The file gets a new credential for the project {session.project.name}, and not your password. Keep it
        private.
      </p>
      <Input label="Name of the credential" name="name" required placeholder="laptop" maxLength={255} />
      <Select label="Lasts" name="days" options={LIFETIMES} />
    </FormDialog>
  );
}

function PasswordDialog(): ReactNode {
  const { user } = useSession();
  const change = async (answers: Answers): Promise<void> => {
    const body = { user: { original_password: answers.exact('original'), password: newPasswordIn(answers) } };
    await call('POST', path`/identity/v3/users/${user.id}/password`, body).catch((error) => {
      throw error instanceof Refusal && error.status === 401
        ? new Error('The present password is wrong.')
        : error;
    });
    setSession(undefined, 'Your password is changed. Log in with the new one.');
  };
  return (
    <FormDialog title="Change your password" verb="Change" submit={change}>
      <Input
        label="Present password"
        name="original"
        type="password"
        autoComplete="current-password"
        required
      />
      <NewPasswordFields />
    </FormDialog>
  );
}

export function AccessPage(): ReactNode {
  const session = useSession();
  const url = credentialsOf(session);
  const actions = [
    opening('Change password', <PasswordDialog />),
    {
      label: 'Download without a secret',
      run: () => download('clouds.yaml', cloudsFileWithoutSecret(session)),
    },
    opening('Download clouds.yaml', <DownloadDialog />, true),
  ];
  const consequence = 'Whatever uses it can no longer log in.';
  return (
    <Page
      title="API access"
      summary="The openstack client, openstacksdk, Ansible and OpenTofu all read clouds.yaml."
      actions={actions.map(forAll)}
    >
      <pre className="card">{USAGE}</pre>
      <Section title="Your application credentials">
        <LiveTable
          label="Application credentials"
          query={useItem<Credential[]>(url, 'application_credentials')}
          columns={[
            ['Name', ({ name }) => name],
            ['Project', ({ project_id: id }) => (id === session.project.id ? session.project.name : id)],
            ['Expires', ({ expires_at: end }) => (end ? formatTime(end) : 'Never')],
          ]}
          keyOf={({ id }) => id}
          nameOf={({ name }) => name}
          actionsOf={({ id, name }) => [forAll(deleting(name, consequence, `${url}/${id}`, 'Revoke'))]}
          empty={{
            title: 'No credentials',
            hint: 'Each clouds.yaml that you download with a secret is listed here.',
          }}
        />
      </Section>
    </Page>
  );
}
