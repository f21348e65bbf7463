import type { Caller, Page } from '../platform/index.ts';
import type { Catalog } from './images/catalog.ts';
import type { Image } from './images/image.ts';
import { filterOf, pageOf } from './images/list-query.ts';

export interface RecordSearch {
  /** Filters of the Image API, such as `name` or a custom property. One that is undefined is left out. */
  readonly filters: Readonly<Record<string, string | undefined>>;
  readonly limit: number;
  readonly marker: string | undefined;
}

/** Images as the Image API shows and lists them to a caller, for another API to pass on. */
export interface ImageRecords {
  show(caller: Caller, id: string): Promise<Image>;
  list(caller: Caller, search: RecordSearch): Promise<Page<Image>>;
}

export function imageRecords(catalog: Catalog): ImageRecords {
  return {
    show: (caller, id) => catalog.show(caller, id),

    list(caller, { filters, limit, marker }) {
      const query = Object.fromEntries(
        Object.entries(filters).flatMap(([field, value]) => (value === undefined ? [] : [[field, [value]]])),
      );
      return catalog.list(caller, filterOf(query), { ...pageOf({}), limit, marker });
    },
  };
}
