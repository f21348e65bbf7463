import type { Session } from '../api/session.ts';

/** JSON's strings are YAML's too, once the characters that YAML forbids or takes for a line's end are escaped. */
function quoted(text: string): string {
  const hex = (character: string): string => character.charCodeAt(0).toString(16).padStart(4, '0');
  return JSON.stringify(text).replace(/[\x7f-\x9f\u2028\u2029\ufffe\uffff]/g, (each) => `\\u${hex(each)}`);
}

function linesOf(fields: Record<string, string>, indent: string): string[] {
  return Object.entries(fields).map(([key, value]) => `${indent}${key}: ${quoted(value)}`);
}

function cloudsFile({ identityUrl, region }: Session, type: string, auth: Record<string, string>): string {
  const url = `${identityUrl.replace(/\/v3\/?$/, '')}/v3`;
  return [
    'clouds:',
    '  berth:',
    ...linesOf({ auth_type: type, region_name: region, identity_api_version: '3' }, '    '),
    '    auth:',
    ...linesOf({ auth_url: url, ...auth }, '      '),
    '',
  ].join('\n');
}

export function cloudsFileWithKey(session: Session, { id, secret }: { id: string; secret: string }): string {
  const auth = { application_credential_id: id, application_credential_secret: secret };
  return cloudsFile(session, 'v3applicationcredential', auth);
}

export function cloudsFileWithoutSecret(session: Session): string {
  const { user, project } = session;
  const auth = { username: user.name, user_domain_name: user.domain.name, project_id: project.id };
  return cloudsFile(session, 'password', auth);
}
