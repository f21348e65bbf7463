// A module may import only from those before it, and only through their index.ts.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import ts from 'typescript';

const ORDER = [
  'portable',
  'protocol',
  'platform',
  'identity',
  'placement',
  'fleet',
  'image',
  'network',
  'baremetal',
  'compute',
  'reservation',
  'audit',
  'agent',
  'cli',
];

function mayImport(importer, imported) {
  if (importer === 'agent') return imported === 'protocol';
  return ORDER.includes(imported) && ORDER.indexOf(imported) < ORDER.indexOf(importer);
}

function* breaches(root, file) {
  const [importer] = file.split(path.sep);
  if (!ORDER.includes(importer)) {
    yield `${importer} has no place in the module order`;
    return;
  }
  const source = readFileSync(path.join(root, file), 'utf8');
  for (const { fileName } of ts.preProcessFile(source).importedFiles) {
    if (!fileName.startsWith('.')) {
      if (importer === 'portable') yield `portable runs in a browser too, and may not import ${fileName}`;
      continue;
    }
    const [imported, ...rest] = path.join(path.dirname(file), fileName).split(path.sep);
    if (imported === importer) continue;
    if (!mayImport(importer, imported)) yield `${importer} may not import from ${imported}`;
    else if (rest.join('/') !== 'index.ts') yield `${fileName} goes around ${imported}/index.ts`;
  }
}

const root = process.argv[2] ?? 'src';
const files = readdirSync(root, { recursive: true }).filter((file) => file.endsWith('.ts'));
for (const file of files) {
  for (const breach of breaches(root, file)) {
    console.error(`${path.join(root, file)}: ${breach}`);
    process.exitCode = 1;
  }
}
