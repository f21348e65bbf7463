// The hardware and the requests of both lease benchmarks. They are invented, and not taken from a site's records.
import { range } from './tasks.js';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
/** Leases start and end on the half hour. */
export const STEP = 30 * MINUTE;
export const LONGEST_LEAD = 60 * DAY;

/** `share` is of the nodes, and `asked` of the requests. The other requests take any node. */
export const CLASSES = [
  { name: 'standard', share: 0.6, asked: 0.32, gpus: 0 },
  { name: 'large-memory', share: 0.2, asked: 0.14, gpus: 0 },
  { name: 'gpu-4', share: 0.12, asked: 0.1, gpus: 4 },
  { name: 'gpu-8', share: 0.08, asked: 0.07, gpus: 8 },
];

// Each band is its share of the draws, its least and its most.
const SIZES = [
  [0.4, 1, 1],
  [0.3, 2, 4],
  [0.2, 5, 16],
  [0.08, 17, 32],
  [0.02, 33, 64],
];
const LENGTHS = [
  [0.25, HOUR, 8 * HOUR],
  [0.25, 8 * HOUR, DAY],
  [0.25, DAY, 3 * DAY],
  [0.2, 3 * DAY, 7 * DAY],
  [0.05, 7 * DAY, 14 * DAY],
];
const LEADS = [
  [0.25, STEP, 4 * HOUR],
  [0.3, 4 * HOUR, 2 * DAY],
  [0.3, 2 * DAY, 14 * DAY],
  [0.15, 14 * DAY, LONGEST_LEAD],
];

/** The same seed gives the same draws. */
export class Dice {
  #state;

  constructor(seed) {
    this.#state = Math.imul(seed, 0x2545f491);
  }

  /** From 0 up to 1: a counter, scrambled. */
  fraction() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = this.#state;
    for (const factor of [0x85ebca6b, 0xc2b2ae35]) bits = Math.imul(bits ^ (bits >>> 15), factor);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  /** Both ends can come up. */
  between(least, most, step = 1) {
    return least + step * Math.floor(this.fraction() * (Math.floor((most - least) / step) + 1));
  }

  /** Nothing, for what the shares leave of 1. */
  among(items, shareOf) {
    let left = this.fraction();
    return items.find((item) => {
      left -= shareOf(item);
      return left < 0;
    });
  }

  inBands(bands, step) {
    const [, least, most] = this.among(bands, ([share]) => share) ?? bands[0];
    return this.between(least, most, step);
  }
}

/** The class of each node. Like nodes stand together, as they do in racks. */
export function classesOf(nodes) {
  return range(nodes).map((index) => {
    let left = (index + 0.5) / nodes;
    return CLASSES.find(({ share }) => {
      left -= share;
      return left < 0;
    });
  });
}

export function propertiesOf({ name, gpus }) {
  return { node_type: name, gpu_count: gpus };
}

export function drawLength(dice) {
  return dice.inBands(LENGTHS, STEP);
}

/** Nobody asks for more than half of a class. */
export function drawRequest(dice, nodes) {
  const wanted = dice.among(CLASSES, ({ asked }) => asked);
  const most = Math.ceil((nodes * (wanted?.share ?? 1)) / 2);
  return {
    type: wanted?.name,
    count: Math.min(most, dice.inBands(SIZES)),
    length: drawLength(dice),
    lead: dice.inBands(LEADS, STEP),
  };
}

/** The machine-time that a request asks for on average. */
export function meanWork(nodes) {
  const dice = new Dice(0);
  const sample = range(100_000).map(() => drawRequest(dice, nodes));
  return sample.reduce((sum, { count, length }) => sum + count * length, 0) / sample.length;
}
