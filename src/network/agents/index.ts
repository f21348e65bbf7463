import { policy } from '../../identity/index.ts';
import {
  notFound,
  parseSort,
  type Route,
  route,
  type SortKey,
  strict,
  unsupported,
} from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import type { Feature } from '../feature.ts';
import { repeatable } from '../resource/list-query.ts';
import { fieldsQuery, selectFields } from '../resource/routes.ts';
import { matchesFilters } from '../resource/view-filters.ts';
import { type AgentView, agentViews } from './view.ts';

const filterFields = {
  id: repeatable,
  agent_type: repeatable,
  binary: repeatable,
  topic: repeatable,
  host: repeatable,
  admin_state_up: repeatable,
  alive: repeatable,
  availability_zone: repeatable,
  description: repeatable,
};

const SORT_COLUMNS = Object.fromEntries(Object.keys(filterFields).map((name) => [name, name]));

function compare(a: AgentView, b: AgentView, sort: readonly SortKey[]): number {
  for (const { column, direction } of sort) {
    const [first, second] = [String(a[column]), String(b[column])];
    if (first !== second) return first < second === (direction === 'asc') ? -1 : 1;
  }
  return 0;
}

function refusal(method: 'PUT' | 'DELETE'): Route {
  return route({
    method,
    path: '/v2.0/agents/:id',
    access: policy.networkAgent.read,
    handle: async () => {
      throw unsupported("changing a network agent apart from its host's compute service");
    },
  });
}

export function agents({ fleet }: NetworkContext): Feature {
  const routes = [
    route({
      method: 'GET',
      path: '/v2.0/agents',
      access: policy.networkAgent.read,
      query: strict({ ...filterFields, fields: repeatable, sort_key: repeatable, sort_dir: repeatable }),
      handle: async ({ query: { fields, sort_key: keys = [], sort_dir: directions = [], ...filters } }) => {
        const sort = parseSort(keys, directions, SORT_COLUMNS, 'asc');
        const views = agentViews(fleet).filter((view) => matchesFilters(view, filters));
        return {
          agents: views.sort((a, b) => compare(a, b, sort)).map((view) => selectFields(view, fields)),
        };
      },
    }),
    route({
      method: 'GET',
      path: '/v2.0/agents/:id',
      access: policy.networkAgent.read,
      query: fieldsQuery,
      handle: async ({ params, query }) => {
        const view = agentViews(fleet).find(({ id }) => id === params.id);
        if (!view) throw notFound(`Agent ${params.id} could not be found.`, 'AgentNotFound');
        return { agent: selectFields(view, query.fields) };
      },
    }),
    refusal('PUT'),
    refusal('DELETE'),
  ];
  return { routes, extensions: [['agent', 'agent', 'An admin lists what each host can carry.']] };
}
