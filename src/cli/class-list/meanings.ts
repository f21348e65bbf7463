export const MEANINGS = [
  'name',
  'first-name',
  'last-name',
  'email',
  'student-id',
  'login',
  'project',
  'role',
] as const;

/** What a column can say about a person. */
export type Meaning = (typeof MEANINGS)[number];

export const NAMES: readonly Meaning[] = ['name', 'first-name', 'last-name'];

/** What the user has said about a file's headings. */
export interface ColumnChoices {
  readonly chosen: ReadonlyMap<Meaning, string>;
  readonly ignored: readonly string[];
}

export const PROJECT_SEPARATORS = [',', ';', '|', 'none'] as const;

export type ProjectSeparator = (typeof PROJECT_SEPARATORS)[number];

/** What the user has said about cells that can be read in two ways. */
export interface CellChoices {
  readonly projectSeparator: ProjectSeparator | undefined;
  readonly onePersonPerRow: boolean;
}
