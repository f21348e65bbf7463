import { httpUrl, oneOf } from '../settings.ts';
import type { CloudEntry } from './clouds-file.ts';
import type { TlsSettings } from './http-client.ts';
import { readAuthorities, readPem } from './pem.ts';

/** A Placement without Keystone takes this token for its administrator's. */
const NOAUTH_TOKEN = 'admin';
const YES = ['true', 'yes', 'on', '1'];
const NO = ['false', 'no', 'off', '0'];

export type Login =
  /** `auth` is the body of Keystone's `POST /v3/auth/tokens`. `keystoneUrl` has no version at its end. */
  | { readonly kind: 'keystone'; readonly keystoneUrl: string; readonly auth: object }
  | { readonly kind: 'fixed'; readonly token: string };

export interface EndpointChoice {
  readonly region: string | undefined;
  readonly interface: string;
  /** Set if the catalog is not to be asked. */
  readonly url: string | undefined;
}

/** What a cloud's entry in `clouds.yaml` comes to. */
export interface Cloud {
  readonly login: Login;
  readonly tls: TlsSettings;
  /** `service` is a type in the catalog, such as `placement`. */
  endpointChoice(service: string): EndpointChoice;
}

function idOrName(entry: CloudEntry, prefix: string): object | undefined {
  const [id, name] = [entry.text(`${prefix}_id`), entry.text(`${prefix}_name`)];
  if (id !== undefined) return { id };
  return name === undefined ? undefined : { name };
}

function domainOf(entry: CloudEntry, owner: 'user' | 'project'): object {
  const defaultId = entry.text('default_domain');
  const domain =
    idOrName(entry, `${owner}_domain`) ??
    idOrName(entry, 'domain') ??
    idOrName(entry, 'default_domain') ??
    (defaultId === undefined ? undefined : { id: defaultId });
  if (!domain) throw entry.lacks(`${owner}_domain_name`, `${owner}_domain_id`);
  return domain;
}

function userOf(entry: CloudEntry): object {
  const id = entry.text('user_id');
  if (id !== undefined) return { id };
  return { name: entry.required('username', 'user_name'), domain: domainOf(entry, 'user') };
}

function scopeOf(entry: CloudEntry): object | undefined {
  const trustId = entry.text('trust_id');
  if (trustId !== undefined) return { 'OS-TRUST:trust': { id: trustId } };
  const project = idOrName(entry, 'project') ?? idOrName(entry, 'tenant');
  if (project)
    return { project: 'id' in project ? project : { ...project, domain: domainOf(entry, 'project') } };
  if (entry.parsed('system_scope', oneOf(['all']))) return { system: { all: true } };
  const domain = idOrName(entry, 'domain');
  return domain && { domain };
}

function keystoneLogin(entry: CloudEntry, method: string, proof: object, scope: object | undefined): Login {
  const url = entry.parsed('auth_url', httpUrl);
  if (url === undefined) throw entry.lacks('auth_url');
  const auth = { identity: { methods: [method], [method]: proof }, scope };
  return { kind: 'keystone', keystoneUrl: url.replace(/\/v3$/, ''), auth };
}

function applicationCredentialOf(entry: CloudEntry): object {
  const secret = entry.required('application_credential_secret');
  const credential = idOrName(entry, 'application_credential');
  if (!credential) throw entry.lacks('application_credential_id', 'application_credential_name');
  return 'id' in credential ? { ...credential, secret } : { ...credential, secret, user: userOf(entry) };
}

function impliedAuthType(entry: CloudEntry): string {
  if (entry.text('password') !== undefined) return 'password';
  if (entry.text('application_credential_secret') !== undefined) return 'v3applicationcredential';
  return entry.text('token') === undefined ? 'password' : 'token';
}

function loginOf(entry: CloudEntry): Login {
  const type = entry.text('auth_type', 'auth_plugin') ?? impliedAuthType(entry);
  switch (type.toLowerCase()) {
    case 'password':
    case 'v3password': {
      const user = { ...userOf(entry), password: entry.required('password') };
      return keystoneLogin(entry, 'password', { user }, scopeOf(entry));
    }
    case 'v3applicationcredential':
      return keystoneLogin(entry, 'application_credential', applicationCredentialOf(entry), undefined);
    case 'token':
    case 'v3token':
      return keystoneLogin(entry, 'token', { id: entry.required('token') }, scopeOf(entry));
    case 'admin_token':
    case 'token_endpoint':
      return { kind: 'fixed', token: entry.required('token') };
    case 'none':
    case 'noauth':
      return { kind: 'fixed', token: entry.text('token') ?? NOAUTH_TOKEN };
    default:
      throw entry.refusal(
        `Berth does not support the auth_type ${type}, only password, v3applicationcredential, token, admin_token and none`,
      );
  }
}

function parseSwitch(text: string): boolean {
  return YES.includes(oneOf([...YES, ...NO])(text));
}

function tlsOf(entry: CloudEntry, authorities: string | undefined): TlsSettings {
  const verifies = (entry.parsed('verify', parseSwitch) ?? true) && !entry.parsed('insecure', parseSwitch);
  const cert = entry.parsed('cert', readPem);
  const own = { cert, key: entry.parsed('key', readPem) ?? cert };
  if (authorities !== undefined) return { ...own, rejectUnauthorized: true, ca: authorities };
  const ca = verifies ? entry.parsed('cacert', readAuthorities) : undefined;
  return { ...own, rejectUnauthorized: verifies, ca };
}

function interfaceOf(entry: CloudEntry, service: string): string {
  const parse = (text: string): string => oneOf(['public', 'internal', 'admin'])(text.replace(/URL$/, ''));
  const keys = [`${service}_interface`, 'endpoint_type', 'interface'];
  return keys.map((key) => entry.parsed(key, parse)).find(Boolean) ?? 'public';
}

function endpointChoiceOf(entry: CloudEntry, login: Login, service: string): EndpointChoice {
  const override = `${service}_endpoint_override`;
  let url = entry.parsed(override, httpUrl);
  if (login.kind === 'fixed') {
    url ??= entry.parsed('endpoint', httpUrl);
    if (url === undefined) throw entry.lacks('endpoint', override);
  }
  const region = entry.text(`${service}_region_name`, 'region_name');
  return { region, interface: interfaceOf(entry, service), url };
}

/** `authorities` are certificates to trust, whatever the entry says of that. */
export function cloudOf(entry: CloudEntry, authorities?: string): Cloud {
  if (entry.text('profile', 'cloud') !== undefined) {
    throw entry.refusal("Berth does not support a vendor's profile; write its settings out");
  }
  const login = loginOf(entry);
  if (login.kind === 'fixed' && !/^[ -~]+$/.test(login.token)) {
    throw entry.refusal('its token is not one line of ASCII');
  }
  return {
    login,
    tls: tlsOf(entry, authorities),
    endpointChoice: (service) => endpointChoiceOf(entry, login, service),
  };
}
