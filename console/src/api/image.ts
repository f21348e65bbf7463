import { type Live, useList } from './queries.ts';

export interface Image {
  readonly id: string;
  readonly name: string | null;
  readonly status: string;
  readonly owner: string;
  readonly visibility: string;
  readonly disk_format: string | null;
  readonly size: number | null;
  readonly created_at: string;
}

export function useImages(): Live<Image[]> {
  return useList('/image/v2/images?limit=1000', 'images');
}

export function imageName({ name, id }: Image): string {
  return name || id;
}
