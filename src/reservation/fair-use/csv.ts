/** A spreadsheet runs a cell that begins with one of these, also after white space or in their full-width forms. */
const FORMULA = /^[\s\p{Cc}\p{Cf}]*[=+\-@＝＋－＠]|^[\t\r\n]/u;
/** Some spreadsheets split at these whatever the quotes say, which would begin a new cell. */
const FORMULA_AFTER_SEPARATOR = /([;\t\r\n][\s"]*)([=+\-@])/g;

function cellOf(value: string | number): string {
  if (typeof value === 'number') return String(value);
  const text = (FORMULA.test(value) ? `'${value}` : value).replace(FORMULA_AFTER_SEPARATOR, "$1'$2");
  return /[",;\r\n\t]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** RFC 4180, in which no text can become a formula. */
export function csvOf(rows: readonly (readonly (string | number)[])[]): string {
  return rows.map((row) => `${row.map(cellOf).join(',')}\r\n`).join('');
}
