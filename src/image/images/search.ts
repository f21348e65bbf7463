import { sql as rawSql } from 'kysely';
import { fetchPage, type Page, type PageRequest, type Reader } from '../../platform/index.ts';
import type { ImageRow } from '../schema.ts';
import type { Image, MemberStatus, Visibility } from './image.ts';
import { type ImageQuery, imagesOf, type Viewer, visibleImages } from './store.ts';

export type Comparison = '=' | '!=' | '<' | '<=' | '>' | '>=';

export type Condition =
  | { readonly kind: 'oneOf'; readonly column: keyof ImageRow; readonly values: readonly string[] }
  | {
      readonly kind: 'number' | 'second';
      readonly column: keyof ImageRow;
      readonly comparison: Comparison;
      readonly value: number;
    }
  | { readonly kind: 'tag'; readonly tag: string }
  | { readonly kind: 'property'; readonly name: string; readonly value: string };

export interface ImageFilter {
  /** With none, other projects' community images are left out. */
  readonly visibility: Visibility | 'all' | undefined;
  /** With none, an image shared with the viewer is listed whatever the viewer answered. */
  readonly memberStatus: MemberStatus | undefined;
  readonly conditions: readonly Condition[];
}

function withCondition(query: ImageQuery, condition: Condition): ImageQuery {
  switch (condition.kind) {
    case 'oneOf':
      return query.where(condition.column, 'in', condition.values);
    case 'number':
      return query.where(condition.column, condition.comparison, condition.value);
    case 'second':
      // Clients see whole seconds, so a time that they send back must equal the one that they saw.
      return query.where(
        rawSql`${rawSql.ref(condition.column)} / 1000`,
        condition.comparison,
        condition.value,
      );
    // Subqueries that give a value. PostgreSQL turns `exists` into joins, and takes minutes to plan many.
    case 'tag':
      return query.where((eb) => {
        const tags = eb.selectFrom('image_tags').select('tag').whereRef('image_id', '=', 'images.id');
        return eb(tags.where('tag', '=', condition.tag), 'is not', null);
      });
    case 'property':
      return query.where((eb) => {
        const values = eb
          .selectFrom('image_properties')
          .select('value')
          .whereRef('image_id', '=', 'images.id');
        return eb(values.where('image_properties.name', '=', condition.name), '=', condition.value);
      });
  }
}

function withVisibility(
  query: ImageQuery,
  visibility: ImageFilter['visibility'],
  viewer: Viewer,
): ImageQuery {
  if (visibility === 'all') return query;
  if (visibility !== undefined) return query.where('visibility', '=', visibility);
  return query.where((eb) => {
    const isListed = eb('visibility', '!=', 'community');
    return viewer.projectId === undefined ? isListed : isListed.or('owner', '=', viewer.projectId);
  });
}

export async function searchImages(
  reader: Reader,
  viewer: Viewer,
  filter: ImageFilter,
  page: PageRequest,
): Promise<Page<Image>> {
  const visible = visibleImages(reader, viewer, filter.memberStatus);
  const query = filter.conditions.reduce(withCondition, withVisibility(visible, filter.visibility, viewer));
  const { items, hasMore } = await fetchPage(query, page, (marker) =>
    visibleImages(reader, viewer).where('id', '=', marker).executeTakeFirst(),
  );
  return { items: await imagesOf(reader, items), hasMore };
}
