// Ways to spoil a valid input. Each takes a `Random`, and leaves its argument as it was.

const NUMBERS = [0, -1, 1, 0.5, 255, 256, 65_536, 2 ** 31 - 1, 2 ** 31, 2 ** 32, 2 ** 53, 1e21, -1e308];

const TEXTS = [
  ...[
    '',
    ' ',
    '\0',
    '\n',
    '\ud800',
    '\u202e',
    '\u{1f4a5}',
    'İ',
    '%',
    '%00',
    '%ff',
    '\\',
    '"',
    "'",
    '?',
    '$1',
  ],
  ...['__proto__', 'constructor', 'toString', 'null', 'NaN', 'Infinity', '1e999', '-0', '0x10', '١'],
  ...['9'.repeat(400), '00000000-0000-0000-0000-000000000000', 'FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF'],
  ...NUMBERS.map(String),
];

/** Mostly one change, as more of them rarely get past the first check. */
function repeatedly(random, start, change) {
  let value = start;
  for (let left = random.pick([1, 1, 1, 2, 3, 8]); left > 0; left--) value = change(value);
  return value;
}

/** `words` are those of the language. The result is at most `longest`. */
export function mutateText(random, valid, words = [], longest = 12_000) {
  const word = () => random.pick(words.length > 0 && random.chance(0.6) ? words : TEXTS);
  return repeatedly(random, valid, (text) => {
    const tokens = text.match(/\w+|./gs) ?? [];
    const at = random.integer(0, tokens.length);
    const span = tokens.slice(at, at + random.integer(1, 6)).join('');
    const [removed, added] = random.pick([
      [1, ''],
      [1, word()],
      [1, word()],
      [0, word()],
      [0, span],
      [0, span.repeat(random.pick([2, 30, 1000]))],
      [0, word().repeat(random.pick([2, 30, 1000]))],
      [1, random.pick(tokens) ?? ''],
      [tokens.length, ''],
    ]);
    return tokens.toSpliced(at, removed, added).join('').slice(0, longest);
  });
}

/** Words in no order. */
export function babble(random, words) {
  return random.times(random.integer(0, 20), () => random.pick(random.chance(0.9) ? words : TEXTS)).join('');
}

export function anyJson(random, depth = 0) {
  const some = (make) => random.times(depth < 3 ? random.integer(0, 3) : 0, make);
  return random.pick([
    () => random.pick([null, true, false]),
    () => random.pick(NUMBERS),
    () => random.pick(TEXTS),
    () => some(() => anyJson(random, depth + 1)),
    () => Object.fromEntries(some(() => [random.pick(TEXTS), anyJson(random, depth + 1)])),
  ])();
}

function nested(value, depth) {
  let result = value;
  for (let level = 0; level < depth; level++) result = [result];
  return result;
}

/** Another value of the same type gets past a schema, and so reaches the code behind it. */
function mutateLeaf(random, value, words) {
  if (typeof value === 'number') return random.pick([...NUMBERS, value + 1, -value]);
  if (typeof value === 'boolean') return !value;
  if (typeof value !== 'string') return anyJson(random);
  if (random.chance(0.3)) return random.pick([...words, ...TEXTS, value.toUpperCase()]);
  return mutateText(random, value, words);
}

function mutateOnce(random, value, words) {
  if (random.chance(0.05))
    return random.chance(0.8) ? anyJson(random) : nested(value, random.pick([1, 40, 300]));
  if (typeof value !== 'object' || value === null) return mutateLeaf(random, value, words);

  const entries = Object.entries(value);
  const at = random.integer(0, entries.length - 1);
  const [key, child] = entries[at] ?? ['', null];
  const copies = JSON.stringify(child).length < 500 ? random.pick([2, 2, 20, 300]) : 2;
  const replacement = random.chance(0.8)
    ? [[key, mutateOnce(random, child, words)]]
    : random.pick([
        [],
        [
          [key, child],
          [random.pick(TEXTS), anyJson(random)],
        ],
        [[mutateText(random, key, words), child]],
        random.times(copies, (copy) => [key + (copy || ''), child]),
      ]);
  const changed = entries.toSpliced(at, 1, ...replacement);
  return Array.isArray(value) ? changed.map(([, item]) => item) : Object.fromEntries(changed);
}

export function mutateJson(random, valid, words = []) {
  return repeatedly(random, valid, (value) => mutateOnce(random, value, words));
}

const WORDS_OF_32_BITS = [0, 1, 2, 3, 8, 9, 21, 22, 72, 104, 512, 65_536, 2 ** 31, 2 ** 32 - 8, 2 ** 32 - 1];

/** Most changes fall on a field of the header. `marks` are bytes that mean something, as [offset, latin1]. */
export function mutateBytes(random, valid, marks) {
  return repeatedly(random, valid, (old) => {
    const bytes = Buffer.from(old);
    const at = 4 * random.integer(0, random.pick([28, 28, 40, 200]));
    const put = (offset, patch) => {
      if (offset >= 0 && offset < bytes.length) patch.copy(bytes, offset);
      return bytes;
    };
    const word = Buffer.alloc(4);
    word.writeUInt32BE(random.pick([...WORDS_OF_32_BITS, 2 ** random.integer(0, 31)]));
    const [offset, mark] = random.pick(marks);
    return random.pick([
      () => put(at, word),
      () => put(at, word),
      () => put(at, word),
      () => put(at + random.integer(0, 3), Buffer.of(random.integer(0, 255))),
      () => put(offset < 0 ? bytes.length + offset : offset, Buffer.from(mark, 'latin1')),
      () => bytes.subarray(0, random.pick([at + random.integer(0, 3), random.integer(0, bytes.length)])),
      () =>
        bytes.fill(random.pick([' ', '\n', '\t', '#', '\xff', mark]), Math.min(at, bytes.length), 'latin1'),
    ])();
  });
}
