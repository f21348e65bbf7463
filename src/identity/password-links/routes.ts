import { type Route, route, strict, Type } from '../../platform/index.ts';
import { policy } from '../policy.ts';
import { newPasswordText } from '../wire.ts';
import type { LinkHolder, PasswordLinks } from './links.ts';
import { lifetimeField, lifetimeMsOf, linkView, PASSWORD_LINKS_PATH } from './wire.ts';

function holderView({ user, domain }: LinkHolder): object {
  return { user: { name: user.name, domain_name: domain.name } };
}

export function passwordLinkRoutes(links: PasswordLinks): Route[] {
  return [
    route({
      method: 'POST',
      path: PASSWORD_LINKS_PATH,
      access: policy.user.write,
      status: 201,
      body: strict({ password_link: strict({ user_id: Type.String(), expires_in: lifetimeField }) }),
      async handle({ caller, origin, body: { password_link: asked } }) {
        const link = await links.create(caller, asked.user_id, lifetimeMsOf(asked.expires_in));
        return { password_link: linkView(origin, link) };
      },
    }),
    route({
      method: 'POST',
      path: `${PASSWORD_LINKS_PATH}/check`,
      access: 'public',
      body: strict({ token: Type.String() }),
      handle: async ({ body }) => holderView(await links.check(body.token)),
    }),
    route({
      method: 'POST',
      path: `${PASSWORD_LINKS_PATH}/redeem`,
      access: 'public',
      logged: true,
      body: strict({ token: Type.String(), password: newPasswordText }),
      handle: async ({ body }) => holderView(await links.redeem(body.token, body.password)),
    }),
  ];
}
