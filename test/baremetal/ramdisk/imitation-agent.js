import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Client } from '../../support/client.js';

const GIB = 2 ** 30;
export const MACS = ['52:54:00:aa:00:01', '52:54:00:aa:00:02'];

/** In the form of ironic-python-agent's collectors. */
export function makeReport(inventory = {}, rest = {}) {
  return {
    inventory: {
      interfaces: MACS.map((mac_address) => ({ name: 'eth', mac_address })),
      cpu: { count: 48, architecture: 'x86_64', flags: ['vmx'] },
      memory: { total: 250 * GIB, physical_mb: 262144 },
      disks: [
        { name: '/dev/sda', size: 4000 * GIB },
        { name: '/dev/sdb', size: 480 * GIB },
      ],
      boot: { current_boot_mode: 'bios', pxe_interface: MACS[0] },
      bmc_address: null,
      ...inventory,
    },
    configuration: { managers: [{ name: 'imitation', version: '1' }] },
    error: null,
    ...rest,
  };
}

/** ironic-python-agent's side of the protocol, on loopback. Its disk is the field `written`. */
export class ImitationAgent {
  token = null;
  /** Every command that it took, with its `label`, such as `write_image` or `sync`. */
  commands = [];
  /** By label, what a command does instead of its usual work. */
  work = {};
  /** Sees each request first, and returns true if it has dealt with it. */
  intercept = () => false;
  #berth;
  #server = createServer((request, response) => void this.#serve(request, response));

  static async start(origin) {
    const agent = new ImitationAgent(origin);
    await once(agent.#server.listen(0, '127.0.0.1'), 'listening');
    agent.url = `http://127.0.0.1:${agent.#server.address().port}`;
    return agent;
  }

  constructor(origin) {
    this.#berth = new Client(origin, { 'x-openstack-ironic-api-version': '1.62', connection: 'close' });
  }

  get labels() {
    return this.commands.map(({ label }) => label);
  }

  report(report = makeReport()) {
    return this.#berth.post('/berth/v1/boot/inventory', report);
  }

  lookUp(query = `addresses=${MACS}`) {
    return this.#berth.get(`/baremetal/v1/lookup?${query}`);
  }

  heartbeat(fields = {}) {
    const body = { callback_url: this.url, agent_token: this.token, agent_version: '10.2.0', ...fields };
    return this.#berth.post(`/baremetal/v1/heartbeat/${this.node.uuid}`, body);
  }

  async takeToken(query) {
    const { node, config } = (await this.lookUp(query)).body;
    this.node = node;
    this.token = config.agent_token;
  }

  /** All that the agent does when it starts. A report of null is left out. */
  async register(report) {
    this.commands = [];
    const uuid = report === null ? undefined : (await this.report(report)).body.uuid;
    await this.takeToken(uuid && `addresses=${MACS}&node_uuid=${uuid}`);
    await this.heartbeat();
  }

  forget() {
    this.token = null;
    this.commands = [];
  }

  /** Only ever from the Berth on loopback, whatever host the URL names. */
  download(url) {
    return this.#berth.get(new URL(url).pathname);
  }

  async writeImage({ image_info: info, configdrive }) {
    const { status, bytes } = await this.download(info.urls[0]);
    if (status !== 200) throw new Error(`Received status code ${status}`);
    const checksum = createHash(info.os_hash_algo).update(bytes).digest('hex');
    if (checksum !== info.os_hash_value) throw new Error(`The image has\nthe checksum ${checksum}`);
    this.written = { bytes, info, configdrive };
  }

  stop() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  async #serve(request, response) {
    const body = await text(request);
    const answer = (status, json) => response.writeHead(status).end(JSON.stringify(json));
    const start = () => this.#start(JSON.parse(body));
    if (this.intercept({ method: request.method, response, start })) return;
    const token = new URL(request.url, this.url).searchParams.get('agent_token');
    if (token !== this.token) return answer(401, { faultstring: 'Token invalid.' });
    if (request.method === 'GET') return answer(200, { commands: this.commands });
    if (this.commands.at(-1)?.command_status === 'RUNNING')
      return answer(409, { faultstring: 'Agent is busy' });
    return answer(200, start());
  }

  #start({ name, params }) {
    const [, command_name] = name.split('.');
    const command = {
      label: params.step?.step ?? command_name,
      params,
      command_name,
      command_status: 'RUNNING',
    };
    this.commands.push(command);
    void this.#run(command);
    return command;
  }

  async #run(command) {
    const usual = {
      write_image: (args) => this.writeImage(args),
      erase_devices: () => ({ clean_result: { '/dev/sda': null, '/dev/sdb': null } }),
    };
    try {
      const work = this.work[command.label] ?? usual[command.label];
      command.command_result = await work?.(command.params.step?.args);
      command.command_status = 'SUCCEEDED';
    } catch ({ message }) {
      command.command_error = { type: 'RESTError', code: 500, message: 'Step failed', details: message };
      command.command_status = 'FAILED';
    }
    // Berth may be restarting.
    await this.heartbeat().catch(() => undefined);
  }
}
