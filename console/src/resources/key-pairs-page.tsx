import type { ReactNode } from 'react';
import { type KeyPair, useKeyPairs } from '../api/compute.ts';
import { call, path } from '../api/http.ts';
import { type Action, deleting, forAll, opening } from '../ui/actions.tsx';
import { FormDialog } from '../ui/dialog.tsx';
import { download } from '../ui/download.ts';
import { Input, TextArea } from '../ui/fields.tsx';
import type { Answers } from '../ui/form.ts';
import { Page } from '../ui/layout.tsx';
import { LiveTable } from '../ui/table.tsx';

async function add(answers: Answers): Promise<void> {
  const wanted = { name: answers.text('name'), public_key: answers.optional('key') };
  if (wanted.public_key?.includes('PRIVATE KEY')) {
    throw new Error('That is a private key, and it was not sent. Paste the file whose name ends in .pub.');
  }
  type Made = { keypair: { private_key?: string } };
  const { keypair } = await call<Made>('POST', '/compute/v2.1/os-keypairs', { keypair: wanted });
  if (keypair.private_key) download(`${wanted.name}.pem`, keypair.private_key);
}

function AddDialog(): ReactNode {
  return (
    <FormDialog title="Add a key pair" verb="Add" submit={add}>
      <Input label="Name" name="name" required maxLength={255} />
      <TextArea
        label="Public key"
        name="key"
        placeholder="ssh-ed25519 AAAA…"
        hint="Leave it empty to have a pair made. Its private key is then downloaded, once."
      />
    </FormDialog>
  );
}

function deletion({ name }: KeyPair): Action {
  return forAll(
    deleting(name, 'Servers that have the key keep it.', path`/compute/v2.1/os-keypairs/${name}`),
  );
}

export function KeyPairsPage(): ReactNode {
  return (
    <Page
      title="Key pairs"
      summary="They are yours, in every project."
      actions={[forAll(opening('Add a key pair', <AddDialog />, true))]}
    >
      <LiveTable
        label="Key pairs"
        query={useKeyPairs()}
        columns={[
          ['Name', ({ keypair }) => keypair.name],
          ['Type', ({ keypair }) => keypair.public_key.split(' ')[0]],
          ['Fingerprint', ({ keypair }) => <code>{keypair.fingerprint}</code>],
        ]}
        keyOf={({ keypair }) => keypair.name}
        actionsOf={({ keypair }) => [deletion(keypair)]}
        empty={{ title: 'No key pairs', hint: 'Add your public key, to log in to your servers with ssh.' }}
      />
    </Page>
  );
}
