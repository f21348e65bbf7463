import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { agentCommand } from '../src/cli/commands/agent.ts';
import { serveCommand } from '../src/cli/commands/serve.ts';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const PAGES = readdirSync(path.join(ROOT, 'docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);

/** Without its blocks of code, in which a comment would pass for a heading. */
function proseOf(page) {
  return readFileSync(path.join(ROOT, page), 'utf8').replace(/^ *```.*?^ *```/gms, '');
}

function captures(text, pattern) {
  return [...text.matchAll(pattern)].map(([, captured]) => captured);
}

/** As GitHub makes them from headings. */
function anchorsOf(page) {
  const anchors = new Set();
  for (const heading of captures(proseOf(page), /^#+ (.*)$/gm)) {
    const words = heading.toLowerCase().replace(/[^\w -]/g, '');
    const slug = words.replaceAll(' ', '-');
    let anchor = slug;
    for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${slug}-${repeat}`;
    anchors.add(anchor);
  }
  return anchors;
}

function relativeLinksOf(page) {
  const prose = proseOf(page).replace(/`[^`]*`/g, '');
  return captures(prose, /\]\((?!\w+:)([^)\s]+)/g).map((link) => {
    const [file, anchor] = link.split('#');
    return { link, anchor, target: file ? path.join(path.dirname(page), file) : page };
  });
}

function resolves({ target, anchor }) {
  return existsSync(path.join(ROOT, target)) && (anchor === undefined || anchorsOf(target).has(anchor));
}

test('every relative link and anchor resolves', () => {
  const broken = ['README.md', ...PAGES].flatMap((page) =>
    relativeLinksOf(page)
      .filter((link) => !resolves(link))
      .map(({ link }) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test('the index lists every page', () => {
  const listed = ['docs/README.md', ...relativeLinksOf('docs/README.md').map(({ target }) => target)];
  expect(PAGES.filter((page) => !listed.includes(page))).toEqual([]);
});

test.each([
  ['serve', serveCommand],
  ['agent', agentCommand],
])('the configuration page has exactly the options of berth %s', (name, makeCommand) => {
  const section = proseOf('docs/configuration.md')
    .split(/^## /m)
    .find((text) => text.startsWith(`berth ${name}\n`));
  const firstCells = captures(section, /^\| (`--.*?) \|/gm);
  const documented = captures(firstCells.join(' '), /`(--[a-z-]+)/g);
  const options = makeCommand().options.map(({ long }) => long);
  expect(documented.sort()).toEqual(options.sort());
});
