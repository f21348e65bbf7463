import { closeSync, existsSync, fsyncSync, openSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { codeOf, messageOf, StartupError } from '../../platform/index.ts';
import { listed, type Result } from './results.ts';

const HEADINGS = [
  'full_name',
  'first_name',
  'email',
  'student_id',
  'login',
  'domain',
  'projects',
  'link',
  'expires_at',
];
/** Without it, Excel and Word do not read the file as UTF-8. */
const BYTE_ORDER_MARK = '\ufeff';
/** Also after a semicolon, at which a spreadsheet in much of Europe splits the line whatever its quotes. */
const BEFORE_FORMULA = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;

function csvLine(cells: readonly (string | null)[]): string {
  const inert = cells.map((cell) => (cell ?? '').replace(BEFORE_FORMULA, "$1'"));
  return `${inert.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(',')}\r\n`;
}

function csvOf(results: readonly Result[], domain: string): string {
  const rows = results.flatMap(({ password_link: link, ...user }) => {
    if (!link) return [];
    const person = [user.full_name, user.first_name, user.email, user.student_id];
    return [[...person, user.name, domain, listed(user.projects), link.url, link.expires_at]];
  });
  return BYTE_ORDER_MARK + [HEADINGS, ...rows].map(csvLine).join('');
}

/** In the current directory. An earlier file's links may be yet to send, so it is never replaced. */
export function freeNameFor(listFile: string): string {
  const stem = `${path.parse(listFile).name}-links`;
  let name = `${stem}.csv`;
  for (let number = 2; existsSync(name); number++) name = `${stem}-${number}.csv`;
  return name;
}

/** Is made before the import, as a link that could not be saved cannot be read again. */
export class LinksFile {
  readonly name: string;
  readonly #descriptor: number;

  constructor(name: string) {
    this.name = name;
    try {
      this.#descriptor = openSync(name, 'wx', 0o600);
    } catch (error) {
      const reason = codeOf(error) === 'EEXIST' ? 'it exists' : messageOf(error);
      throw new StartupError(
        `Cannot make ${name}: ${reason}. Name another file with --links. Nothing was imported.`,
      );
    }
  }

  save(results: readonly Result[], domain: string): void {
    try {
      writeFileSync(this.#descriptor, csvOf(results, domain));
      fsyncSync(this.#descriptor);
    } catch (error) {
      this.discard();
      const remedy = 'The import is done. Use the links above, or run this again with --renew-links';
      throw new StartupError(`Cannot write ${this.name}: ${messageOf(error)}. ${remedy}.`);
    }
    closeSync(this.#descriptor);
  }

  discard(): void {
    closeSync(this.#descriptor);
    rmSync(this.name, { force: true });
  }
}
