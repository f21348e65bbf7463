export interface Numbers {
  readonly byId: Readonly<Record<string, number>>;
  readonly latest: number;
}

export const NO_NUMBERS: Numbers = { byId: {}, latest: 0 };

const HIGHEST = 0xffff;

/**
 * Gives each id a number from 1 to 65535, which it keeps. Numbers go round, so that one is not reused while the kernel
 * may still hold connections or packets that bear it.
 */
export function renumber(previous: Numbers, ids: readonly string[]): Numbers {
  if (ids.length > HIGHEST)
    throw new Error(`A host can have at most ${HIGHEST} segments, and as many ports.`);
  const known = new Map(Object.entries(previous.byId));
  const taken = new Set(ids.map((id) => known.get(id)));
  let { latest } = previous;
  const next = (): number => {
    do latest = (latest % HIGHEST) + 1;
    while (taken.has(latest));
    taken.add(latest);
    return latest;
  };
  const byId = Object.fromEntries(ids.map((id) => [id, known.get(id) ?? next()]));
  return { byId, latest };
}
