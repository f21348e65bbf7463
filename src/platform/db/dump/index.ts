export { type Dump, type DumpPage, dumpOf } from './read.ts';
export { checkEmpty, loadPostgres, loadSqlite, type RowCounts } from './write.ts';
