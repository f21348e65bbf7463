import { ApiError, invalidField, unsupported } from '../../platform/index.ts';

/** Both ends are included, as in HTTP. */
export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

/** Reads `bytes=0-99`, `bytes=100-` or `bytes=-100`. */
export function parseRange(header: string | undefined, sizeBytes: number): ByteRange | undefined {
  if (header === undefined) return undefined;
  if (header.includes(',')) throw unsupported('several ranges in one request');
  const [, from = '', to = ''] = /^bytes=(\d*)-(\d*)$/i.exec(header) ?? [];
  if (from === '' && to === '') throw invalidField('Range', 'It must look like bytes=0-99.');

  const last = sizeBytes - 1;
  const range =
    from === ''
      ? { start: Math.max(0, sizeBytes - Number(to)), end: last }
      : { start: Number(from), end: to === '' ? last : Math.min(Number(to), last) };
  if (range.start > range.end) {
    throw new ApiError(416, `The range ${header} holds none of the image's ${sizeBytes} bytes.`);
  }
  return range;
}
