import type { Route } from '../platform/index.ts';
import { Assignments } from './assignments/assignments.ts';
import { assignmentRoutes } from './assignments/routes.ts';
import { endpointRoutes } from './catalog/endpoint-routes.ts';
import { Endpoints } from './catalog/endpoints.ts';
import { regionRoutes } from './catalog/region-routes.ts';
import { Regions } from './catalog/regions.ts';
import { serviceRoutes } from './catalog/service-routes.ts';
import { Services } from './catalog/services.ts';
import { Credentials } from './credentials/credentials.ts';
import { credentialRoutes } from './credentials/routes.ts';
import type { Directory } from './directory.ts';
import { discoveryRoutes } from './discovery.ts';
import { Groups } from './groups/groups.ts';
import { groupRoutes } from './groups/routes.ts';
import { userImportRoute } from './imports/routes.ts';
import { PasswordLinks } from './password-links/links.ts';
import { passwordLinkRoutes } from './password-links/routes.ts';
import { domainRoutes } from './projects/domain-routes.ts';
import { Projects } from './projects/projects.ts';
import { projectRoutes } from './projects/routes.ts';
import { tagRoutes } from './projects/tag-routes.ts';
import { inferenceRoutes } from './roles/inference-routes.ts';
import { Roles } from './roles/roles.ts';
import { roleRoutes } from './roles/routes.ts';
import { Login } from './tokens/login.ts';
import { tokenRoutes } from './tokens/routes.ts';
import { LoginThrottle } from './tokens/throttle.ts';
import { Tokens } from './tokens/tokens.ts';
import { userRoutes } from './users/routes.ts';
import { Users } from './users/users.ts';

export function identityRoutes(directory: Directory): Route[] {
  const projects = new Projects(directory, 'project');
  const roles = new Roles(directory);
  const throttle = new LoginThrottle(directory.clock);
  return [
    ...discoveryRoutes,
    ...tokenRoutes(new Login(directory, throttle), new Tokens(directory)),
    ...credentialRoutes(new Credentials(directory)),
    ...domainRoutes(new Projects(directory, 'domain')),
    ...projectRoutes(projects),
    ...tagRoutes(projects),
    ...userRoutes(new Users(directory, throttle)),
    ...groupRoutes(new Groups(directory)),
    ...roleRoutes(roles),
    ...inferenceRoutes(roles),
    ...assignmentRoutes(new Assignments(directory)),
    ...regionRoutes(new Regions(directory)),
    ...serviceRoutes(new Services(directory)),
    ...endpointRoutes(new Endpoints(directory)),
  ];
}

export function ownRoutes(directory: Directory): Route[] {
  return [...passwordLinkRoutes(new PasswordLinks(directory)), userImportRoute(directory)];
}
