const LONGEST_QUOTE = 300;

/** Makes a BMC's or a program's words fit for an error: one short line, without the password. */
export function quote(words: string, password: string): string {
  const masked = password === '' ? words : words.replaceAll(password, '******');
  const line = masked.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return line.slice(0, LONGEST_QUOTE).replace(/\.$/, '');
}
