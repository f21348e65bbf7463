import { type Flag, type ModuleMigrations, tablesOf } from '../platform/index.ts';
import type { Format } from './formats/detect.ts';
import type { ContainerFormat, DiskFormat, ImageStatus, MemberStatus, Visibility } from './images/image.ts';

export interface ImageRow {
  id: string;
  owner: string;
  name: string | null;
  status: ImageStatus;
  visibility: Visibility;
  protected: Flag;
  hidden: Flag;
  disk_format: DiskFormat | null;
  container_format: ContainerFormat | null;
  min_disk_gb: number;
  min_ram_mb: number;
  size_bytes: number | null;
  virtual_size_bytes: number | null;
  md5: string | null;
  sha512: string | null;
  detected_format: Format | null;
  created_at: number;
  updated_at: number;
}

export interface MemberRow {
  image_id: string;
  project_id: string;
  status: MemberStatus;
  created_at: number;
  updated_at: number;
}

export interface ImageTables {
  images: ImageRow;
  image_properties: { image_id: string; name: string; value: string };
  image_tags: { image_id: string; tag: string };
  image_members: MemberRow;
  used_image_ids: { id: string };
  server_images: { image_id: string };
}

export const sql = tablesOf<ImageTables>();

export const imageMigrations: ModuleMigrations = {
  module: 'image',
  migrations: [
    {
      number: 1,
      sql: `
        create table images (
          id text primary key,
          owner text not null,
          name text,
          status text not null,
          visibility text not null,
          protected integer not null,
          hidden integer not null,
          disk_format text,
          container_format text,
          min_disk_gb bigint not null,
          min_ram_mb bigint not null,
          size_bytes bigint,
          virtual_size_bytes bigint,
          md5 text,
          sha512 text,
          detected_format text,
          created_at bigint not null,
          updated_at bigint not null
        );
        create index images_by_age on images (created_at, id);
        create index images_by_name on images (name);

        create table image_properties (
          image_id text not null references images (id) on delete cascade,
          name text not null,
          value text not null,
          primary key (image_id, name)
        );

        create table image_tags (
          image_id text not null references images (id) on delete cascade,
          tag text not null,
          primary key (image_id, tag)
        );

        create table image_members (
          image_id text not null references images (id) on delete cascade,
          project_id text not null,
          status text not null,
          created_at bigint not null,
          updated_at bigint not null,
          primary key (image_id, project_id)
        );

        -- In lower case. A row outlives its image, so that an id never comes to mean other bytes.
        create table used_image_ids (
          id text primary key
        );`,
    },
    {
      number: 2,
      sql: `
        -- Those whose bytes come from a server's host, and from nobody else.
        create table server_images (
          image_id text primary key references images (id) on delete cascade
        );`,
    },
  ],
};
