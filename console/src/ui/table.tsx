import { type ReactNode, useState } from 'react';
import type { Live } from '../api/queries.ts';
import { type Actions, Menu } from './actions.tsx';
import { Search } from './fields.tsx';
import { formatNumber } from './format.ts';
import { Scroller } from './layout.tsx';
import { Empty, type EmptyProps, Loaded } from './states.tsx';

export const ROWS_PER_PAGE = 50;
const MOST_ROWS_UNSEARCHED = 10;

export type Column<Row> = readonly [heading: string, cell: (row: Row) => ReactNode];

interface TableProps<Row> {
  readonly label: string;
  readonly rows: readonly Row[];
  readonly columns: readonly (Column<Row> | false)[];
  readonly empty: EmptyProps;
  /** Controls that choose the rows. They stay when there are none. */
  readonly filters?: ReactNode;
  keyOf(row: Row): string;
  /** Names a row's menu. */
  nameOf?(row: Row): string;
  /** With this, a long table gets a search field. */
  searchText?(row: Row): string;
  actionsOf?(row: Row): Actions;
}

interface PagerProps {
  readonly first: number;
  readonly count: number;
  onChange(first: number): void;
}

export function Pager({ first, count, onChange }: PagerProps): ReactNode {
  if (count <= ROWS_PER_PAGE && first === 0) return null;
  const last = Math.min(first + ROWS_PER_PAGE, count);
  return (
    <div className="pager">
      <span>
        {formatNumber(first + 1)} to {formatNumber(last)} of {formatNumber(count)}
      </span>
      <button type="button" disabled={first === 0} onClick={() => onChange(first - ROWS_PER_PAGE)}>
        Previous
      </button>
      <button type="button" disabled={last === count} onClick={() => onChange(last)}>
        Next
      </button>
    </div>
  );
}

export function Table<Row>(props: TableProps<Row>): ReactNode {
  const { label, rows, keyOf, nameOf = keyOf, searchText, actionsOf } = props;
  const [search, setSearch] = useState('');
  const [wantedFirst, setFirst] = useState(0);
  const columns = props.columns.filter((column) => column !== false);
  const part = search.trim().toLowerCase();
  const found =
    part && searchText ? rows.filter((row) => searchText(row).toLowerCase().includes(part)) : rows;
  const first = wantedFirst < found.length ? wantedFirst : 0;
  const isSearchable = searchText && (rows.length > MOST_ROWS_UNSEARCHED || search !== '');
  const searchFor = (text: string): void => {
    setSearch(text);
    setFirst(0);
  };
  const toolbar = (isSearchable || props.filters) && (
    <div className="toolbar">
      {isSearchable && <Search label={`Search ${label.toLowerCase()}`} value={search} onChange={searchFor} />}
      {props.filters}
    </div>
  );
  if (rows.length === 0) {
    return (
      <>
        {toolbar}
        <Empty {...props.empty} />
      </>
    );
  }
  return (
    <>
      {toolbar}
      <Scroller label={label} className="card">
        <table>
          <thead>
            <tr>
              {columns.map(([heading]) => (
                <th key={heading}>{heading}</th>
              ))}
              {actionsOf && (
                <th>
                  <span className="unseen">Actions</span>
                </th>
              )}
            </tr>
          </thead>
          <tbody>
            {found.slice(first, first + ROWS_PER_PAGE).map((row) => (
              <tr key={keyOf(row)}>
                {columns.map(([heading, cell]) => (
                  <td key={heading}>{cell(row)}</td>
                ))}
                {actionsOf && (
                  <td className="row-actions">
                    <Menu subject={nameOf(row)} actions={actionsOf(row)} />
                  </td>
                )}
              </tr>
            ))}
          </tbody>
        </table>
        {found.length === 0 && <p className="no-match">Nothing matches the search.</p>}
      </Scroller>
      <Pager first={first} count={found.length} onChange={setFirst} />
    </>
  );
}

/** A table of what a query gives, with its loading and error states. */
export function LiveTable<Row>({
  query,
  ...props
}: NoInfer<Omit<TableProps<Row>, 'rows'>> & { query: Live<Row[]> }): ReactNode {
  return <Loaded query={query}>{(rows) => <Table rows={rows} {...props} />}</Loaded>;
}
