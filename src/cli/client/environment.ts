import { CloudEntry, findCloudEntry } from './clouds-file.ts';

const PREFIX = 'OS_';
/** In `clouds.yaml` these keys name a vendor's profile. As variables they mean something else. */
const OTHER_MEANINGS = ['cloud', 'profile'];
/** Any of these shows that a login was meant, even if the rest of it is missing. */
const SIGNS_OF_LOGIN = [
  'auth_url',
  'auth_type',
  'username',
  'user_id',
  'password',
  'token',
  'project_name',
  'project_id',
  'application_credential_id',
];

function variableOf(key: string): string {
  return PREFIX + key.toUpperCase();
}

/** What an openrc file has exported. A variable that is empty counts as unset. */
function entryInVariables(): CloudEntry | undefined {
  const values = new Map<string, string>();
  for (const [name, value] of Object.entries(process.env)) {
    if (name.startsWith(PREFIX) && value) values.set(name.slice(PREFIX.length).toLowerCase(), value);
  }
  for (const key of OTHER_MEANINGS) values.delete(key);
  if (!SIGNS_OF_LOGIN.some((key) => values.has(key))) return undefined;
  return new CloudEntry('the login in the OS_* variables', values, variableOf);
}

/** The named cloud, or else the one in `OS_CLOUD`, or else the `OS_*` variables. Nothing if there is none of them. */
export async function findUsersEntry(name: string | undefined): Promise<CloudEntry | undefined> {
  const cloud = name ?? (process.env.OS_CLOUD || undefined);
  if (cloud === undefined) return entryInVariables();
  const entry = await findCloudEntry(cloud);
  // Many keep the password out of the file. Beside a token, it would change the kind of login.
  if (entry.text('token', 'application_credential_secret') !== undefined) return entry;
  return entry.withDefault('password', process.env.OS_PASSWORD || undefined);
}
