import { call, send } from './http.ts';
import { type Live, useList } from './queries.ts';
import { type InDomain, isOperator, type Named, type Session, setSession, useSession } from './session.ts';

const TOKENS = '/identity/v3/auth/tokens';
const OWN_PROJECTS = '/identity/v3/auth/projects';
const LAST_PROJECT = 'berth.project';

interface Token {
  readonly user: InDomain;
  readonly project?: InDomain;
  readonly roles?: Named[];
  readonly catalog?: { type: string; endpoints: { interface: string; url: string; region_id: string }[] }[];
}

export interface Project extends Named {
  readonly description: string | null;
  readonly enabled: boolean;
  readonly domain_id: string;
}

export interface User extends Named {
  readonly email?: string;
  readonly enabled: boolean;
  readonly domain_id: string;
}

async function issue(auth: object): Promise<Token & { id: string }> {
  const response = await send('POST', TOKENS, { auth });
  const { token } = await response.json();
  return { ...token, id: response.headers.get('x-subject-token') };
}

export async function enterProject(token: string, projectId: string): Promise<void> {
  const identity = { methods: ['token'], token: { id: token } };
  const {
    id,
    user,
    project,
    roles = [],
    catalog = [],
  } = await issue({ identity, scope: { project: { id: projectId } } });
  const endpoints = catalog.find(({ type }) => type === 'identity')?.endpoints ?? [];
  const endpoint = endpoints.find((each) => each.interface === 'public');
  localStorage.setItem(LAST_PROJECT, projectId);
  setSession({
    token: id,
    user,
    project: project as InDomain,
    roles: roles.map(({ name }) => name),
    services: catalog.map(({ type }) => type),
    identityUrl: endpoint?.url ?? `${location.origin}/identity`,
    region: endpoint?.region_id ?? 'RegionOne',
  });
}

export async function logIn(
  name: string,
  password: string,
  domain: string,
  projectId = localStorage.getItem(LAST_PROJECT),
): Promise<void> {
  const user = { name, password, domain: { name: domain } };
  const token = await issue({ identity: { methods: ['password'], password: { user } } });
  const headers = { 'x-auth-token': token.id };
  const { projects } = await call<{ projects: Named[] }>('GET', OWN_PROJECTS, undefined, headers);
  const last = projects.find(({ id }) => id === projectId);
  const project = last ?? token.project ?? projects[0];
  if (!project) throw new Error('You are in no project. Ask an operator to add you to one.');
  await enterProject(token.id, project.id);
}

export async function logOut({ token }: Session): Promise<void> {
  // The user leaves even if Berth cannot be told.
  await send('DELETE', TOKENS, undefined, { 'x-subject-token': token }).catch(() => undefined);
  setSession(undefined);
}

export function useOwnProjects(): Live<Named[]> {
  return useList(OWN_PROJECTS, 'projects', { refetchInterval: false });
}

/** Names for ids. Only an operator can look up any but their own. */
export function useNames(kind: 'project' | 'user'): (id: string | null) => string {
  const session = useSession();
  const options = { enabled: isOperator(session), refetchInterval: false } as const;
  const { data = [] } = useList<Named>(`/identity/v3/${kind}s`, `${kind}s`, options);
  const names = new Map([session[kind], ...data].map(({ id, name }) => [id, name]));
  return (id) => (id === null ? '' : (names.get(id) ?? id));
}
