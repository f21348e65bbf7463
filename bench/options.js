import { parseArgs } from 'node:util';
import { check } from './tasks.js';

/** For a benchmark that compares two servers. Reads counts with these defaults, and `--databases URL,URL` as `urls`. */
export function readComparison(defaults) {
  const text = ([name, fallback]) => [name, { type: 'string', default: String(fallback) }];
  const options = Object.fromEntries(Object.entries({ ...defaults, databases: '' }).map(text));
  const { databases, ...counts } = parseArgs({ options }).values;
  for (const [name, value] of Object.entries(counts)) {
    counts[name] = Number(value);
    check(Number.isInteger(counts[name]) && counts[name] > 0, `--${name} must be a positive integer`);
  }
  const urls = databases === '' ? [] : databases.split(',');
  check(urls.length === 0 || urls.length === 2, '--databases takes two URLs');
  return { ...counts, urls };
}
