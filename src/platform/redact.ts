export const MASK = '******';

const SECRET_NAME = 'password|passwd|passphrase|adminpass|pwd|secret|token|kg_key|authorization';
const SECRET_KEY = new RegExp(`${SECRET_NAME}|^pass$|user_?data|private_?key`, 'i');

/** In each, the first group stays. All repetition before a match is bounded, so none is slow on hostile text. */
const SECRET_SHAPES = [
  // The login in a URL
  /(:\/\/[^\s/:@]{0,256}:)[^\s/]{1,1024}(?=@)/g,
  // A parameter, a variable, or a field of JSON
  new RegExp(`((?:${SECRET_NAME})=)[^\\s&'"]+`, 'gi'),
  new RegExp(`((?:${SECRET_NAME})"\\s?:\\s?")(?:[^"\\\\]|\\\\.)+`, 'gi'),
  /((?:x-\w{1,16}-token|authorization): (?:basic |bearer )?|Bearer )\S+/gi,
  // Berth's own tokens, agents' secrets, and the hashes of both
  /(\b)[0-9a-f]{64}\b/g,
  // What the JSON parser quotes of its input
  /(Unexpected token )'.{1,64}(?= is not valid JSON)/gs,
  /(whsec_)[\w+/=]+/g,
  /(PRIVATE KEY-----)[^-]+/g,
];

export function isSecretKey(key: string): boolean {
  return SECRET_KEY.test(key);
}

/** Masks whatever has the shape of a secret, in text that came from a library, a program or another machine. */
export function redact(text: string): string {
  return SECRET_SHAPES.reduce((rest, shape) => rest.replace(shape, `$1${MASK}`), text);
}
