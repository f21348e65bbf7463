// Loses and repeats the messages of the agent protocol, in both directions, and listens in on them.
import { WebSocket } from 'ws';
import { currentProcess } from './os/kernel.js';

/** These are asked again until they are answered. Any other arrives, or is the last on its connection. */
const ASKED_AGAIN = new Set(['command', 'query', 'read-console', 'result', 'answer', 'console']);
/** Even while nothing else is amiss. */
const COMMAND_REPETITION = 0.1;
const LATEST_REPEAT_MS = 20_000;
const LATEST_ASKING_MS = 45_000;

const { send } = WebSocket.prototype;
const worlds = new WeakMap();

function springAmbushes(world, cable) {
  const host = world.hosts.find((candidate) => candidate.cable === cable);
  for (const ambush of world.ambushes) {
    if (--ambush.messagesLeft === 0) world.operator.after(0, () => ambush.strike(host));
  }
  world.ambushes = world.ambushes.filter(({ messagesLeft }) => messagesLeft > 0);
}

/** An agent whose epoch for a guest falls has carried out an old command after a newer one. */
function checkEpoch(agent, { guestId, epoch, power }) {
  if (power === 'absent') return;
  agent.epochs ??= new Map();
  if (epoch < agent.epochs.get(guestId)) {
    agent.kernel.fail(new Error(`${agent.name} went back to the epoch ${epoch} of guest ${guestId}.`));
  }
  agent.epochs.set(guestId, epoch);
}

/** The control plane stops asking a host that is forced down. The result must then not vanish from a living connection. */
function hangUpUnlessMadeGood(process, socket, requestId) {
  socket.lostResults ??= new Set();
  socket.lostResults.add(requestId);
  process.after(LATEST_ASKING_MS, () => {
    if (socket.lostResults.has(requestId) && socket.readyState === WebSocket.OPEN)
      socket._socket.fallSilent();
  });
}

function meddle(world, process, socket, text) {
  const { weather, trace, messageFaults } = world;
  const { type, guest, requestId } = JSON.parse(text);
  if (guest) checkEpoch(process, guest);
  if (type === 'command' || type === 'result') springAmbushes(world, socket._socket.cable);
  const deliver = () => send.call(socket, text);
  const sender = process.name === 'berth' ? 'control plane' : 'agent';
  if (weather.chance(messageFaults.loss)) {
    trace.count(`lost message of the ${sender}`);
    trace.note(`${process.name} loses ${text}`);
    if (!ASKED_AGAIN.has(type)) socket._socket.fallSilent();
    if (type === 'result') hangUpUnlessMadeGood(process, socket, requestId);
    return;
  }
  if (type === 'result') socket.lostResults?.delete(requestId);
  trace.note(`${process.name} sends ${text}`);
  deliver();
  const usualChance = type === 'command' ? COMMAND_REPETITION : 0;
  if (!weather.chance(messageFaults.repetition || usualChance)) return;
  trace.count(`repeated message of the ${sender}`);
  // A command may come again after newer ones. What an agent says keeps its order, as its latest word counts.
  const delayMs = type === 'command' ? weather.integer(0, LATEST_REPEAT_MS) : 0;
  trace.note(`${process.name} repeats that in ${delayMs} ms`);
  if (delayMs === 0) deliver();
  else process.after(delayMs, deliver);
}

WebSocket.prototype.send = function (data, ...rest) {
  const process = currentProcess();
  // The rest is the bytes of a move or a snapshot.
  const isMessage = process && typeof data === 'string' && data.startsWith('{');
  if (isMessage) meddle(worlds.get(process.kernel), process, this, data);
  else send.call(this, data, ...rest);
};

/** From now on, `world.messageFaults` gives the chances of `loss` and of `repetition`. */
export function meddleWithMessages(world) {
  worlds.set(world.kernel, world);
}
