import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { eventually, killChild } from './lab.js';

const COMMAND_LINE = path.join(import.meta.dirname, 'switch-command-line.js');

/** A real sshd on a lab machine, in front of an imitation of a hardware switch. Its files are in `dir`. */
export class SshSwitch {
  #machine;
  #address;
  #dir;
  #sshd;

  constructor(machine, address, dir) {
    this.#machine = machine;
    this.#address = address;
    this.#dir = dir;
    mkdirSync(dir, { recursive: true });
    for (const key of ['host.key', 'switch.key']) {
      execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', this.path(key)]);
    }
  }

  path(name) {
    return path.join(this.#dir, name);
  }

  /** Makes `known_hosts` say that the switch has this key. */
  trust(key) {
    writeFileSync(this.path('known_hosts'), `${this.#address} ${readFileSync(this.path(`${key}.pub`))}`);
  }

  /** Starts afresh with these ports and quirks. */
  reset(state) {
    writeFileSync(this.path('state.json'), JSON.stringify({ reserved: [], ...state }));
    writeFileSync(this.path('history'), '');
    this.trust('host.key');
  }

  get ports() {
    return JSON.parse(readFileSync(this.path('state.json'), 'utf8')).ports;
  }

  /** Every line that was typed at it. */
  get history() {
    return readFileSync(this.path('history'), 'utf8');
  }

  async start() {
    const settings = [
      `ListenAddress=${this.#address}`,
      `HostKey=${this.path('host.key')}`,
      `AuthorizedKeysFile=${this.path('switch.key.pub')}`,
      `ForceCommand=exec ${process.execPath} ${COMMAND_LINE} ${this.path('state.json')} ${this.path('history')}`,
      // The account's own start-up files stay out of it.
      `SetEnv=HOME=${this.#dir}`,
      'PermitUserRC=no',
      'AuthenticationMethods=publickey',
      'PidFile=none',
      'StrictModes=no',
    ];
    const sshd = ['/usr/sbin/sshd', '-D', '-e', '-f', '/dev/null', ...settings.map((each) => `-o${each}`)];
    // sshd needs /run/sshd, and records logins. It gets directories of its own for both.
    const prepare =
      'mount -t tmpfs none /run && mount -t tmpfs none /var/log && mkdir /run/sshd && exec "$@"';
    this.#sshd = this.#machine.spawn(['unshare', '--mount', 'sh', '-c', prepare, 'sh', ...sshd]);
    await eventually(() => {
      if (!this.#sshd.output.includes('Server listening')) throw new Error(`sshd: ${this.#sshd.output}`);
    });
  }

  stop() {
    return killChild(this.#sshd);
  }
}
