/** The columns that all of Neutron's resources share. */
export interface StandardColumns {
  id: string;
  project_id: string;
  name: string;
  description: string;
  tags: string;
  revision_number: number;
  created_at: number;
  updated_at: number;
}

/** Migrations hold this text, so it never changes. */
export const COLUMNS_BEFORE_TAGS = `
  id text primary key,
  project_id text not null,
  name text not null,
  description text not null,
  revision_number integer not null,
  created_at bigint not null,
  updated_at bigint not null`;

export const STANDARD_COLUMNS = `${COLUMNS_BEFORE_TAGS},
  tags text not null`;
