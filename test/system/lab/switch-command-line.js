// Imitates a hardware switch's command line. Its ports and quirks are in the JSON file that it is given.
import { appendFileSync, readFileSync, readlinkSync, renameSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const [stateFile, historyFile] = process.argv.slice(2);
const state = JSON.parse(readFileSync(stateFile, 'utf8'));
const INVALID = "% Invalid input detected at '^' marker.";
let isConfiguring = false;
let selected;

/** An empty list lets everything through, and a long one goes on in the next line. */
function describe(list) {
  if (list === 'none') return 'NONE';
  return list.length === 0 ? 'ALL' : list.join(',').replace(/(\d+,){3}/g, '$&\n     ');
}

function allow(verb, vlan) {
  if (state.reserved.includes(vlan)) return `% VLAN ${vlan} is reserved`;
  const others = [state.ports[selected]].flat().filter((each) => each !== 'none' && each !== vlan);
  state.ports[selected] = { add: [...others, vlan].sort((a, b) => a - b), remove: others, none: 'none' }[
    verb
  ];
  save();
}

/** An access port has a number, where a trunk has a list. */
function setAccess(vlan) {
  state.ports[selected] = vlan;
  save();
}

function save() {
  writeFileSync(`${stateFile}.new`, JSON.stringify(state));
  renameSync(`${stateFile}.new`, stateFile);
}

/** Ends this session's sshd. If that has gone already, the parent is a process outside the lab. */
function hangUp() {
  const { ppid } = process;
  const networkOf = (pid) => readlinkSync(`/proc/${pid}/ns/net`);
  if (networkOf(ppid) === networkOf('self')) process.kill(ppid, 'SIGKILL');
}

function logOut() {
  // The wait lets sshd pass on what was printed.
  if (state.hangsUp) setTimeout(hangUp, 300);
  else process.exit(0);
}

function run(line) {
  const [, shown] = /^show interfaces (\S+) switchport$/.exec(line) ?? [];
  const [, entered] = /^interface (\S+)$/.exec(line) ?? [];
  const [, verb, vlan] = /^switchport trunk allowed vlan (add|remove|none) ?(\d*)$/.exec(line) ?? [];
  const [, access] = /^switchport access vlan (\d+)$/.exec(line) ?? [];
  if (Number.isInteger(state.ports[shown])) {
    return `Name: ${shown}\nAdministrative Mode: static access\nAccess Mode VLAN: ${state.ports[shown]} (lab)`;
  }
  if (access && selected) return setAccess(Number(access));
  if (state.ports[shown]) return `Name: ${shown}\nTrunking VLANs Enabled: ${describe(state.ports[shown])}`;
  if (verb && selected) return allow(verb, Number(vlan));

  if (isConfiguring && state.ports[entered]) selected = entered;
  else if (line === 'configure terminal') isConfiguring = true;
  else if (line === 'exit' && selected) selected = undefined;
  else if (isConfiguring && ['exit', 'end'].includes(line)) [isConfiguring, selected] = [false, undefined];
  else if (line === 'exit') logOut();
  else if (!['terminal length 0', 'write memory'].includes(line)) return INVALID;
}

for await (const line of createInterface({ input: process.stdin })) {
  appendFileSync(historyFile, `${line}\n`);
  if (!state.isFrozen) console.log(`tor1#${line}\n${run(line) ?? ''}`);
}
