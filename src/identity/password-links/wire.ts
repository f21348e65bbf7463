import { isoSeconds, optional, Type } from '../../platform/index.ts';
import { type IssuedLink, LONGEST_LINK_LIFETIME_MS, USUAL_LINK_LIFETIME_MS } from './links.ts';

export const PASSWORD_LINKS_PATH = '/berth/v1/password-links';

/** In seconds. */
export const lifetimeField = optional(Type.Integer({ minimum: 1, maximum: LONGEST_LINK_LIFETIME_MS / 1000 }));

export const PASSWORD_LINK = Type.Object({
  user_id: Type.String(),
  url: Type.String(),
  expires_at: Type.String(),
});

export type WireLink = Type.Static<typeof PASSWORD_LINK>;

export function lifetimeMsOf(seconds: number | undefined): number {
  return seconds === undefined ? USUAL_LINK_LIFETIME_MS : seconds * 1000;
}

/** The token is in the fragment, which a browser sends to no server, proxy or referred site. */
export function linkView(origin: string, { userId, token, expiresAt }: IssuedLink): WireLink {
  const url = `${origin}/#/set-password?token=${token}`;
  return { user_id: userId, url, expires_at: isoSeconds(expiresAt) };
}
