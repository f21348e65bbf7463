import { ApiError, codeOf } from './errors.ts';

const DATA_DIR = 'The disk of the data directory is full';

const CAUSES = new Map<string | undefined, string>([
  ['ENOSPC', DATA_DIR],
  ['EDQUOT', 'The disk quota of the data directory is used up'],
  ['EFBIG', 'A file is larger than the disk of the data directory allows'],
  ['SQLITE_FULL', DATA_DIR],
  // The index of the write-ahead log could not grow.
  ['SQLITE_IOERR_SHMSIZE', DATA_DIR],
  ['53100', 'The disk of the PostgreSQL server is full'],
]);

/** The refusal for an error of a file or of either database that means there is no room, and otherwise nothing. */
export function fullDiskError(error: unknown): ApiError | undefined {
  const cause = CAUSES.get(codeOf(error));
  if (cause === undefined) return undefined;
  return new ApiError(507, `${cause}. Try again once an operator has made room.`);
}
