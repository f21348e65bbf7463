export { createIdentity, type Identity } from './identity.ts';
export { keystoneAuthenticator } from './keystone.ts';
export { believeHeaders } from './noauth.ts';
export { OLD_IDENTITY_RECORDS } from './old-records.ts';
export { policy } from './policy.ts';
export { identityMigrations } from './schema.ts';
export { hashToken, newSecret } from './secrets.ts';
