import { expect } from 'vitest';
import { eventually } from './lab.js';

/** What should get through is given long, and what should not is given a moment. */
export const PATIENT_S = 30;
export const BRIEF_S = 1;

/** On ports 80 and 81, tells a caller who has answered, and whom it seemed to be. */
const WEB_SERVER = `
mkdir -p /www/cgi-bin
cat > /www/cgi-bin/index.cgi <<'END'
#!/bin/sh
printf 'Content-Type: text/plain\\r\\n\\r\\n%s sees %s' "$(hostname -s)" "$REMOTE_ADDR"
END
chmod +x /www/cgi-bin/index.cgi
for port in 80 81; do httpd -h /www -p 0.0.0.0:$port; done
`;

/** Returns the answer of a web server, or undefined. `machine` is a guest or a namespace. */
export function ask(machine, address, port = 80, seconds = PATIENT_S) {
  const wget = ['busybox', 'wget', '-qO-', `http://${address}:${port}/cgi-bin/index.cgi`];
  return machine.run(['timeout', String(seconds), ...wget]).catch(() => undefined);
}

/** A real guest. Like a namespace, it can `run` and `spawn` programs, whose words its shell reads. */
export class Guest {
  #site;
  #ssh;

  constructor(site, tenant, name) {
    this.#site = site;
    this.tenant = tenant;
    this.name = name;
  }

  /** `host` is forced, which the tenant must be an admin for. `script` runs at the end of the boot. */
  async create(ports, { host, script = '' } = {}) {
    const keypair = { name: this.name, public_key: this.#site.publicKey };
    await this.tenant.compute.ok('POST', '/os-keypairs', { keypair });
    this.port = ports[0];
    this.address = this.port.fixed_ips[0].ip_address;
    this.id = await this.tenant.create({
      name: this.name,
      key_name: this.name,
      networks: ports.map(({ id }) => ({ port: id })),
      host: host?.name,
      user_data: btoa(`#!/bin/sh\n${WEB_SERVER}\n${script}`),
    });
    return this;
  }

  /** Waits for the boot, and opens one connection that all commands share, as a login is slow under emulation. */
  async logIn({ address = this.address, through } = {}) {
    await eventually(async () => expect((await this.tenant.show(this.id)).status).not.toBe('BUILD'));
    const { status, fault } = await this.tenant.show(this.id);
    expect(status, fault?.message).toBe('ACTIVE');
    const settings = [`ControlPath=${this.#site.path(`ssh-${this.name}`)}`];
    if (through) settings.push(`ProxyCommand=${through.#ssh.join(' ')} -W %h:%p`);
    const master = this.#site.sshTo(address, ...settings, 'ControlMaster=auto', 'ControlPersist=yes');
    await eventually(() => this.#site.office.run([...master, 'true']));
    // If that connection breaks, commands fail instead of opening another.
    this.#ssh = this.#site.sshTo(address, settings[0], 'ProxyCommand=false');
  }

  run(command) {
    return this.#site.office.run([...this.#ssh, ...command]);
  }

  spawn(command) {
    return this.#site.office.spawn([...this.#ssh, '-tt', ...command]);
  }

  ping(address, { seconds = PATIENT_S, from } = {}) {
    return this.run(['ping', '-c1', `-W${seconds}`, ...(from ? ['-I', from] : []), address]).then(
      () => true,
      () => false,
    );
  }

  /** How many pings its kernel has received, answered or not. */
  async pingsHeard() {
    const [names, values] = (await this.run(['grep', '^Icmp:', '/proc/net/snmp'])).split('\n');
    return Number(values.split(' ')[names.split(' ').indexOf('InEchos')]);
  }
}

/** Ten pings a second from a guest or a namespace, until `expectNoLoss`. */
export class PingStream {
  #child;

  static async start(machine, address) {
    const stream = new PingStream();
    stream.#child = machine.spawn(['busybox', 'ping', '-i', '0.1', address]);
    await stream.flows();
    return stream;
  }

  /** Waits for a few more answers. */
  async flows() {
    const before = this.#answered().length;
    await eventually(() => expect(this.#answered().length, this.#child.output).toBeGreaterThan(before + 3));
  }

  async expectNoLoss() {
    await this.flows();
    const sent = Array.from({ length: Math.max(...this.#answered()) + 1 }, (_, number) => number);
    // An answer may overtake another.
    await this.flows();
    this.#child.kill();
    const answered = new Set(this.#answered());
    expect(sent.filter((number) => !answered.has(number))).toEqual([]);
  }

  #answered() {
    return [...this.#child.output.matchAll(/ seq=(\d+) /g)].map(([, number]) => Number(number));
  }
}
