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

/** What the user has said about a file's headings. */
export interface ColumnChoices {
  readonly chosen: ReadonlyMap<Meaning, string>;
  readonly ignored: readonly string[];
}
