import { isoMicroseconds } from '../../platform/index.ts';
import type { Session } from './session.ts';

function scopeView({ facts, scope }: Session): object {
  const { project, domain, roles } = facts;
  switch (scope) {
    case 'project':
      return { project: { ...project, domain }, is_domain: false, roles };
    case 'domain':
      return { domain, roles };
    case 'system':
      return { system: { all: true }, roles };
    case 'unscoped':
      return {};
  }
}

export function tokenView(session: Session): object {
  const { token, user, userDomain, credential } = session.facts;
  const isDerived = token.parent_hash !== null;
  return {
    methods: isDerived ? ['token', token.method] : [token.method],
    user: { ...user, domain: userDomain, password_expires_at: null },
    audit_ids: isDerived ? [token.audit_id, token.chain_audit_id] : [token.audit_id],
    issued_at: `${isoMicroseconds(token.issued_at)}Z`,
    expires_at: `${isoMicroseconds(token.expires_at)}Z`,
    ...scopeView(session),
    application_credential: credential,
  };
}
