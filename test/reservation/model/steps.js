import { negotiate } from './negotiate.js';
import * as booking from './steps-booking.js';
import * as changing from './steps-changing.js';
import * as site from './steps-site.js';
import * as using from './steps-using.js';

const REQUESTS = [
  [12, booking.bookAhead],
  [6, booking.bookNow],
  [2, booking.bookEarliest],
  [3, booking.addWindow],
  [1, booking.dropWindow],
  [5, changing.extend],
  [2, changing.shorten],
  [3, changing.move],
  [5, changing.resize],
  [1, changing.cancel],
  [1, changing.endNow],
];

const OTHERS = [
  [3, (run) => negotiate(run, [booking.bookSlot])],
  [10, using.bootReserved],
  [7, using.bootPreemptible],
  [1, using.bootUnentitled],
  [1, using.bootWhileDeleting],
  [3, using.deleteServer],
  [4, using.allocate],
  [2, using.deleteAllocation],
  [13, site.passTime],
  [2, site.restart],
  [1, site.restartMidway],
  [5, site.breakMachine],
  [4, site.mendMachine],
  [2, site.toggleDeploys],
];

/** Chance seldom brings a launch to a node that fails it. */
export async function failLaunch(run) {
  const node = run.model.machine('n1');
  await site.toggleDeploysOf(run, node);
  await negotiate(run, [() => booking.launchOn(run, node)]);
}

/** Each seed has its favourites, and so goes deeper into some corners than an even mix would. */
function weighted(random, entries) {
  return entries.flatMap(([weight, item]) => Array(weight * random.pick([1, 1, 1, 3])).fill(item));
}

/** The steps to pick from, each as many times as it is likely. */
export function stepsFor(random) {
  const requests = weighted(random, REQUESTS);
  const draw = (count) => random.times(count, () => random.pick(requests));
  const alone = (run) => negotiate(run, draw(1));
  const together = (run) => negotiate(run, draw(random.integer(2, 5)));
  return weighted(random, [[36, alone], [6, together], ...OTHERS]);
}
