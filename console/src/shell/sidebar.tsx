import { type ReactNode, useState } from 'react';
import { enterProject, logOut, useOwnProjects } from '../api/identity.ts';
import { useSession } from '../api/session.ts';
import { perform } from '../ui/actions.tsx';
import { type Option, Options } from '../ui/fields.tsx';
import { goTo } from '../ui/location.ts';
import { Brand } from './brand.tsx';
import { type Entry, groupsFor } from './pages.ts';
import { applyTheme, savedTheme } from './theme.ts';

const THEMES: Option[] = [
  ['system', 'System theme'],
  ['light', 'Light'],
  ['dark', 'Dark'],
];

function ProjectChoice({ current }: { readonly current: Entry | undefined }): ReactNode {
  const { token, project } = useSession();
  const { data: projects = [project] } = useOwnProjects();
  const enter = async (id: string): Promise<void> => {
    await enterProject(token, id);
    // The item that was open is the other project's.
    goTo(`/${current?.path ?? ''}`);
  };
  return (
    <select
      aria-label="Project"
      value={project.id}
      onChange={({ target }) => perform({ run: () => enter(target.value) })}
    >
      <Options options={projects.map(({ id, name }) => [id, name])} />
    </select>
  );
}

export function Sidebar({ current }: { readonly current: Entry | undefined }): ReactNode {
  const session = useSession();
  const [isUnfolded, setUnfolded] = useState(false);
  return (
    <aside className={isUnfolded ? 'sidebar unfolded' : 'sidebar'}>
      <Brand />
      <button
        type="button"
        className="unfold"
        aria-expanded={isUnfolded}
        onClick={() => setUnfolded(!isUnfolded)}
      >
        Menu
      </button>
      <ProjectChoice current={current} />
      {groupsFor(session).map(({ title, entries }) => (
        <nav key={title} aria-label={`${title} pages`}>
          <small>{title}</small>
          {entries.map((entry) => (
            <a
              key={entry.path}
              href={`#/${entry.path}`}
              aria-current={entry === current ? 'page' : undefined}
              onClick={() => setUnfolded(false)}
            >
              {entry.label}
            </a>
          ))}
        </nav>
      ))}
      <div className="account">
        <select
          aria-label="Theme"
          defaultValue={savedTheme()}
          onChange={({ target }) => applyTheme(target.value)}
        >
          <Options options={THEMES} />
        </select>
        <span title={session.user.name}>{session.user.name}</span>
        <button type="button" className="quiet" onClick={() => logOut(session)}>
          Log out
        </button>
      </div>
    </aside>
  );
}
