import type { ReactNode } from 'react';
import { call, path } from '../api/http.ts';
import type { Project } from '../api/identity.ts';
import { useSession } from '../api/session.ts';
import { type Actions, deleting, opening } from '../ui/actions.tsx';
import { FormDialog } from '../ui/dialog.tsx';
import { Input } from '../ui/fields.tsx';
import type { Answers } from '../ui/form.ts';
import { Page } from '../ui/layout.tsx';
import { goTo } from '../ui/location.ts';
import { LiveTable } from '../ui/table.tsx';
import { Enabled, switching, useProjects } from './directory.tsx';

const ON_DELETING =
  'Its unstarted leases end now. Its running ones last until their end, which deletes their servers. Its other servers, images and networks stay, for an admin to delete.';

async function create(answers: Answers): Promise<void> {
  const wanted = { name: answers.text('name'), description: answers.text('description') };
  const { project } = await call<{ project: Project }>('POST', '/identity/v3/projects', { project: wanted });
  goTo(`/projects/${project.id}`);
}

function ProjectDialog(): ReactNode {
  return (
    <FormDialog title="Create a project" verb="Create" submit={create}>
      <Input label="Name" name="name" required maxLength={64} />
      <Input label="Description" name="description" />
    </FormDialog>
  );
}

export function ProjectsPage(): ReactNode {
  const own = useSession().project;
  const actionsOf = (project: Project): Actions => {
    // That would lock the operator out.
    if (project.id === own.id) return [];
    return [
      switching('project', project),
      deleting(project.name, ON_DELETING, path`/identity/v3/projects/${project.id}`),
    ];
  };
  return (
    <Page title="Projects" actions={[opening('Create a project', <ProjectDialog />, true)]}>
      <LiveTable
        label="Projects"
        query={useProjects()}
        columns={[
          ['Name', ({ id, name }) => <a href={`#/projects/${id}`}>{name}</a>],
          ['State', ({ enabled }) => <Enabled enabled={enabled} />],
          ['Description', ({ description }) => description],
          ['Id', ({ id }) => <code>{id}</code>],
        ]}
        keyOf={({ id }) => id}
        nameOf={({ name }) => name}
        searchText={({ name, id }) => `${name} ${id}`}
        actionsOf={actionsOf}
        empty={{ title: 'No projects', hint: 'Servers, networks and leases belong to a project.' }}
      />
    </Page>
  );
}
