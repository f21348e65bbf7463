const fixed = (value, digits) => value?.toFixed(digits) ?? '-';

const COLUMNS = [
  { title: 'scenario', text: (row) => row.scenario, left: true },
  { title: 'case', text: (row) => row.case, left: true },
  { title: 'target', text: (row) => row.target, left: true },
  { title: 'n', text: (row) => fixed(row.samples, 0) },
  { title: 'p50 ms', text: (row) => fixed(row.p50Ms, 1) },
  { title: 'p95 ms', text: (row) => fixed(row.p95Ms, 1) },
  { title: 'per s', text: (row) => fixed(row.perSecond, 1) },
  { title: 'p50 ratio', text: (row) => fixed(row.p50Ratio, 2) },
  { title: 'rate ratio', text: (row) => fixed(row.throughputRatio, 2) },
  { title: 'answer', text: (row) => row.note, left: true },
];

/** Groups rows by case, adds ratios to the first target and fails counts that disagree. */
export function compare(rows, firstTarget) {
  return [...new Set(rows.map((row) => row.case))].flatMap((name) => {
    const group = rows.filter((row) => row.case === name);
    const base = group.find((row) => row.target === firstTarget);
    const counted = group.filter((row) => row.count !== undefined && !row.foreignData);
    const disagree = new Set(counted.map((row) => row.count)).size > 1;
    return group.map((row) => ({
      ...row,
      p50Ratio: base?.p50Ms / row.p50Ms || undefined,
      throughputRatio: row.perSecond / base?.perSecond || undefined,
      ...(disagree && { status: 'failed', note: `FAILED: targets disagree (${row.note})` }),
    }));
  });
}

export function printResults(rows) {
  const columns = COLUMNS.map(({ title, text, left }) => {
    const cells = [title, ...rows.map(text)];
    const width = Math.max(...cells.map((cell) => cell.length));
    return cells.map((cell) => (left ? cell.padEnd(width) : cell.padStart(width)));
  });
  for (let line = 0; line <= rows.length; line++) {
    const cells = columns.map((column) => column[line]);
    console.log(cells.join('  ').trimEnd());
  }
}
