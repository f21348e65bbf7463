export type { Notice, NoticeKind } from './notice.ts';
export { Notices } from './notices.ts';
export type { NoticeSettings } from './settings.ts';
