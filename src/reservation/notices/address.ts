const LONGEST_ADDRESS = 254;
const LOCAL_PART = /^[\w+'=#&~-]+(\.[\w+'=#&~-]+)*$/;
const DOMAIN = /^[a-z\d][a-z\d-]*(\.[a-z\d][a-z\d-]*)*$/i;

/**
 * Narrower than the standard on purpose. Quotes, comments, commas and the routing marks `%` and `!` are the ways
 * in which one text comes to name another mailbox, or several.
 */
export function isPlainAddress(text: string): boolean {
  const [local = '', domain = '', ...more] = text.split('@');
  return text.length <= LONGEST_ADDRESS && more.length === 0 && LOCAL_PART.test(local) && DOMAIN.test(domain);
}
