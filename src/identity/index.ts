export { believeHeaders } from './noauth.ts';
export { policy } from './policy.ts';
