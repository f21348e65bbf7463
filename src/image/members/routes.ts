import { policy } from '../../identity/index.ts';
import { isoSeconds, type Route, route, Type } from '../../platform/index.ts';
import { shortText } from '../images/fields.ts';
import { MEMBER_STATUSES } from '../images/image.ts';
import type { Members } from './members.ts';
import type { Member } from './store.ts';

function memberView(member: Member): object {
  return {
    image_id: member.imageId,
    member_id: member.projectId,
    status: member.status,
    created_at: isoSeconds(member.createdAt),
    updated_at: isoSeconds(member.updatedAt),
    schema: '/v2/schemas/member',
  };
}

/** The bodies are open, as upstream's are: openstacksdk repeats the ids from the path in them. */
export function memberRoutes(members: Members): Route[] {
  return [
    route({
      method: 'POST',
      path: '/v2/images/:id/members',
      access: policy.imageMember.write,
      body: Type.Object({ member: shortText }),
      handle: async ({ caller, params, body }) =>
        memberView(await members.add(caller, params.id, body.member)),
    }),
    route({
      method: 'GET',
      path: '/v2/images/:id/members',
      access: policy.imageMember.read,
      handle: async ({ caller, params }) => {
        const found = await members.list(caller, params.id);
        return { members: found.map(memberView), schema: '/v2/schemas/members' };
      },
    }),
    route({
      method: 'GET',
      path: '/v2/images/:id/members/:member',
      access: policy.imageMember.read,
      handle: async ({ caller, params }) => memberView(await members.show(caller, params.id, params.member)),
    }),
    route({
      method: 'PUT',
      path: '/v2/images/:id/members/:member',
      access: policy.imageMember.respond,
      body: Type.Object({ status: Type.Enum(MEMBER_STATUSES) }),
      handle: async ({ caller, params, body }) => {
        return memberView(await members.respond(caller, params.id, params.member, body.status));
      },
    }),
    route({
      method: 'DELETE',
      path: '/v2/images/:id/members/:member',
      access: policy.imageMember.write,
      handle: ({ caller, params }) => members.remove(caller, params.id, params.member),
    }),
  ];
}
