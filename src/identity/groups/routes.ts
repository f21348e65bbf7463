import type { Static } from 'typebox/type';
import { type Route, route, Type } from '../../platform/index.ts';
import { policy } from '../policy.ts';
import { resourceRoutes } from '../resource-routes.ts';
import type { Group } from '../schema.ts';
import { userView } from '../users/routes.ts';
import { commonFilter, descriptionField, idField, listQuery, nameText, queryText, View } from '../wire.ts';
import type { GroupFields, Groups } from './groups.ts';

const groupSchema = Type.Object({ name: nameText(64), domain_id: idField, description: descriptionField });
const groupFilters = listQuery({ name: queryText, domain_id: queryText });
const groupView = new View<Group>('group', ({ name, domain_id }) => ({ name, domain_id }));

function fieldsOf({ name, domain_id, ...attributes }: Partial<Static<typeof groupSchema>>): GroupFields {
  return { name, domainId: domain_id, attributes };
}

export function groupRoutes(groups: Groups): Route[] {
  return [
    ...resourceRoutes({
      view: groupView,
      schema: groupSchema,
      listQuery: groupFilters,
      access: { list: policy.group.read, show: policy.group.read, write: policy.group.write },
      list: (caller, query) => groups.list(caller, commonFilter(query)),
      show: (caller, id) => groups.show(caller, id),
      create: (caller, group) => groups.create(caller, group.name, fieldsOf(group)),
      update: (caller, id, group) => groups.update(caller, id, fieldsOf(group)),
      delete: (caller, id) => groups.delete(caller, id),
    }),
    ...membershipRoutes(groups),
  ];
}

function membershipRoutes(groups: Groups): Route[] {
  const path = '/v3/groups/:id/users/:userId';
  return [
    route({
      method: 'GET',
      path: '/v3/users/:id/groups',
      access: policy.user.read,
      query: groupFilters,
      handle: async (request) => {
        const { caller, params, query } = request;
        return groupView.list(request, await groups.listOfUser(caller, params.id, commonFilter(query)));
      },
    }),
    route({
      method: 'GET',
      path: '/v3/groups/:id/users',
      access: policy.group.read,
      query: listQuery({ domain_id: queryText }),
      handle: async (request) => {
        const { caller, params, query } = request;
        return userView.list(request, await groups.members(caller, params.id, query.domain_id));
      },
    }),
    route({
      method: 'GET',
      path,
      access: policy.group.read,
      handle: ({ caller, params }) => groups.checkMember(caller, params.id, params.userId),
    }),
    route({
      method: 'PUT',
      path,
      access: policy.group.write,
      handle: ({ caller, params }) => groups.addMember(caller, params.id, params.userId),
    }),
    route({
      method: 'DELETE',
      path,
      access: policy.group.write,
      handle: ({ caller, params }) => groups.removeMember(caller, params.id, params.userId),
    }),
  ];
}
