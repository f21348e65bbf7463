export const AGGREGATE_TABLES = '';
