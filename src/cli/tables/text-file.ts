import { readFileSync } from 'node:fs';
import { codeOf, messageOf } from '../../platform/index.ts';
import { UnreadableFile } from './problems.ts';

const ENCODING_BY_MARK: Readonly<Record<string, string>> = { fffe: 'utf-16le', feff: 'utf-16be' };
const WORKBOOK_MARKS = ['504b0304', 'd0cf11e0'];
const REASON_BY_CODE: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a directory',
};

function readBytes(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw new UnreadableFile(REASON_BY_CODE[codeOf(error) ?? ''] ?? messageOf(error));
  }
}

export function readTextFile(file: string): string {
  return textOf(readBytes(file));
}

/** Without its byte-order mark, and with `\n` at the end of each line. */
export function textOf(bytes: Buffer): string {
  if (WORKBOOK_MARKS.includes(bytes.toString('hex', 0, 4))) {
    throw new UnreadableFile('it is a workbook. Save the sheet as "CSV UTF-8"');
  }
  const encoding = ENCODING_BY_MARK[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  const text = new TextDecoder(encoding).decode(bytes).replace(/\r\n|\r\r\n|\r/g, '\n');
  const badLine = text.split('\n').findIndex((line) => line.includes('\uFFFD') || line.includes('\0'));
  if (badLine >= 0) throw new UnreadableFile(`line ${badLine + 1} is not UTF-8 text. Save the file as UTF-8`);
  return text;
}
