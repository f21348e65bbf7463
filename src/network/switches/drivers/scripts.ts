import type { Entry, TextRule } from '../entry.ts';
import { type PortChange, removesAll } from './driver.ts';

const PLACEHOLDER = /\{[^{}]*\}|[{}]/g;
const COMMAND: TextRule = { pattern: '^[ -~]+$', description: 'one line of printable ASCII' };
const [PORT, VLAN] = ['{port}', '{vlan}'];

/** All that is typed in one session with a switch. */
export interface Scripts {
  /** Whether a script ends its session. Some switches drop what they have not run when their input ends. */
  readonly logsOut: boolean;
  readonly setsTrunks: boolean;
  readonly setsAccess: boolean;
  toRead(ports: readonly string[]): string;
  toChange(changes: readonly PortChange[]): string;
  toSetAccess(changes: readonly { readonly port: string; readonly vlan: number }[]): string;
}

/** With no placeholder that it must use, a template may be left out. */
function readTemplate(entry: Entry, needed: readonly string[] = [], allowed = needed): string[] {
  if (entry.isMissing && needed.length === 0) return [];
  const lines = entry.items().map((item) => {
    const line = item.text(COMMAND);
    const unknown = line.match(PLACEHOLDER)?.find((found) => !allowed.includes(found));
    if (unknown === undefined) return line;
    throw item.fault(
      `has the unknown placeholder ${unknown}; it may have ${allowed.join(' and ') || 'none'}`,
    );
  });
  const unused = needed.find((placeholder) => !lines.some((line) => line.includes(placeholder)));
  if (unused) throw entry.fault(`must use ${unused}`);
  return lines;
}

/** The port's name has passed the plan's rule and the VLAN is a number, so neither can add to a command. */
function fill(lines: readonly string[], port: string, vlan?: number): string[] {
  return lines.map((line) => line.replace(PLACEHOLDER, (found) => (found === PORT ? port : String(vlan))));
}

export function readScripts(entry: Entry): Scripts {
  const fields = entry.fields([
    'open',
    'show',
    'begin',
    'add',
    'remove',
    'remove-last',
    'set-access',
    'commit',
    'close',
  ]);
  const [open, close] = [readTemplate(fields.open), readTemplate(fields.close)];
  const [begin, commit] = [readTemplate(fields.begin), readTemplate(fields.commit)];
  const show = readTemplate(fields.show, [PORT]);
  const setsAccess = !fields['set-access'].isMissing;
  const setAccess = setsAccess ? readTemplate(fields['set-access'], [PORT, VLAN]) : [];
  const setsTrunks =
    !setsAccess || [fields.add, fields.remove, fields['remove-last']].some((each) => !each.isMissing);
  const add = setsTrunks ? readTemplate(fields.add, [PORT, VLAN]) : [];
  const remove = setsTrunks ? readTemplate(fields.remove, [PORT, VLAN]) : [];
  const removeLast = setsTrunks ? readTemplate(fields['remove-last'], [PORT], [PORT, VLAN]) : [];

  /** An addition may be refused, so it cannot be what keeps the list from being empty. */
  function linesFor(change: PortChange): string[] {
    const last = removesAll(change) ? change.remove.at(-1) : undefined;
    return [
      ...change.remove.flatMap((vlan) => fill(vlan === last ? removeLast : remove, change.port, vlan)),
      ...change.add.flatMap((vlan) => fill(add, change.port, vlan)),
    ];
  }

  const session = (lines: readonly string[]): string => `${[...open, ...lines, ...close].join('\n')}\n`;
  return {
    logsOut: close.length > 0,
    setsTrunks,
    setsAccess,
    toRead: (ports) => session(ports.flatMap((port) => fill(show, port))),
    toChange: (changes) => session([...begin, ...changes.flatMap(linesFor), ...commit]),
    toSetAccess: (changes) =>
      session([...begin, ...changes.flatMap(({ port, vlan }) => fill(setAccess, port, vlan)), ...commit]),
  };
}
