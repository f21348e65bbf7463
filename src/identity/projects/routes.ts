import type { Static } from 'typebox/type';
import { type Route, route, strict, unsupportedField } from '../../platform/index.ts';
import { policy } from '../policy.ts';
import { resourceRoutes } from '../resource-routes.ts';
import { commonFilter, immutableIn, listQuery, querySwitch, queryText } from '../wire.ts';
import { withinDomain } from '../within-domain.ts';
import type { ProjectFields, Projects } from './projects.ts';
import { projectSchema } from './schemas.ts';
import { parentsView, projectView, subtreeView } from './views.ts';

const projectFilters = listQuery({
  name: queryText,
  domain_id: queryText,
  parent_id: queryText,
  enabled: queryText,
  is_domain: queryText,
  tags: queryText,
  'tags-any': queryText,
  'not-tags': queryText,
  'not-tags-any': queryText,
});

const showQuery = strict({
  domain_id: queryText,
  parents_as_ids: queryText,
  subtree_as_ids: queryText,
  parents_as_list: unsupportedField('parents_as_list; use parents_as_ids'),
  subtree_as_list: unsupportedField('subtree_as_list; use subtree_as_ids'),
});

function fieldsOf(project: Partial<Static<typeof projectSchema>>): ProjectFields {
  const { name, is_domain, domain_id, parent_id, enabled, tags, options, ...attributes } = project;
  const place = { isDomain: is_domain ?? undefined, domainId: domain_id, parentId: parent_id };
  return { name, ...place, enabled, tags, immutable: immutableIn(options), attributes };
}

function showRoute(projects: Projects): Route {
  return route({
    method: 'GET',
    path: '/v3/projects/:id',
    access: policy.project.readOwn,
    query: showQuery,
    handle: async (request) => {
      const { caller, params, query } = request;
      const project = withinDomain(await projects.show(caller, params.id), query.domain_id);
      const withParents = querySwitch(query, 'parents_as_ids');
      const withSubtree = querySwitch(query, 'subtree_as_ids');
      if (!withParents && !withSubtree) return projectView.one(request, project);
      const { ancestors, descendants } = await projects.relatives(caller, params.id);
      return projectView.one(request, project, {
        parents: withParents ? parentsView(ancestors) : undefined,
        subtree: withSubtree ? subtreeView(params.id, descendants) : undefined,
      });
    },
  });
}

export function projectRoutes(projects: Projects): Route[] {
  return resourceRoutes({
    view: projectView,
    schema: projectSchema,
    listQuery: projectFilters,
    access: { list: policy.project.read, show: policy.project.readOwn, write: policy.project.write },
    list: (caller, query) => {
      const kind = querySwitch(query, 'is_domain') ? 'domain' : 'project';
      const filter = { ...commonFilter(query), parent_id: query.parent_id };
      return projects.list(caller, kind, filter, {
        all: query.tags?.split(','),
        any: query['tags-any']?.split(','),
        notAll: query['not-tags']?.split(','),
        notAny: query['not-tags-any']?.split(','),
      });
    },
    show: showRoute(projects),
    create: (caller, project) => projects.create(caller, project.name, fieldsOf(project)),
    update: (caller, id, project) => projects.update(caller, id, fieldsOf(project)),
    delete: (caller, id) => projects.delete(caller, id),
  });
}
