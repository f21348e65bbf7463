/** The highest sum at any one instant, where each item counts from its start up to its end. */
export function peakLoad<Item extends { readonly start: number; readonly end: number }>(
  items: readonly Item[],
  amountOf: (item: Item) => number,
): number {
  const changes: [instant: number, amount: number][] = [];
  for (const item of items) {
    const amount = amountOf(item);
    if (amount > 0) changes.push([item.start, amount], [item.end, -amount]);
  }
  // At one instant the ends come first, as an item does not cover its own end.
  changes.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  let taken = 0;
  let peak = 0;
  for (const [, amount] of changes) {
    taken += amount;
    peak = Math.max(peak, taken);
  }
  return peak;
}
