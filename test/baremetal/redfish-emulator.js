import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { loopbackCertificate } from '../cli/certificate.js';

const ROOT = '/redfish/v1';
const SESSIONS = `${ROOT}/SessionService/Sessions`;

const link = (target) => ({ '@odata.id': target });

export function refusal(status, id, Message) {
  const details = [{ MessageId: `Base.1.8.${id}`, Message, Severity: 'Critical' }];
  const message = 'See the details.';
  return {
    status,
    body: { error: { code: 'Base.1.8.GeneralError', message, '@Message.ExtendedInfo': details } },
  };
}

function collection(at, kind, members) {
  const counted = { Members: members.map(link), 'Members@odata.count': members.length };
  return { body: { ...link(at), '@odata.type': `#${kind}.${kind}`, Name: kind, ...counted } };
}

/** A ComputerSystem. Tests change its fields to make it another vendor's, or to work its power switch. */
class System {
  power = 'Off';
  /** Leaves the power at `PoweringOn` or `PoweringOff`. */
  isSlow = false;
  resetTypes = ['On', 'ForceOff', 'GracefulShutdown', 'ForceRestart', 'Nmi'];
  usesActionInfo = false;
  boot = {
    BootSourceOverrideEnabled: 'Disabled',
    BootSourceOverrideTarget: 'None',
    BootSourceOverrideMode: 'UEFI',
  };
  bootValues = {
    BootSourceOverrideEnabled: ['Disabled', 'Once', 'Continuous'],
    BootSourceOverrideTarget: ['None', 'Pxe', 'Hdd', 'Cd', 'BiosSetup'],
    BootSourceOverrideMode: ['Legacy', 'UEFI'],
  };
  version = 1;
  matchesOnlyStrongTags = false;
  /** The type of each reset that was carried out. */
  resets = [];

  constructor(id) {
    this.id = id;
    this.path = `${ROOT}/Systems/${id}`;
  }

  answer({ method, url, headers, body }) {
    switch (`${method} ${url.slice(this.path.length)}`) {
      case 'GET ':
        return { body: this.#describe(), headers: { etag: `W/"${this.version}"` } };
      case 'GET /ResetActionInfo':
        return { body: { Parameters: [{ Name: 'ResetType', AllowableValues: this.resetTypes }] } };
      case 'PATCH ':
        return this.#patch(body, headers['if-match']);
      // Not the usual path, so that a client has to read it from the system.
      case 'POST /Actions/Reset':
        return this.#reset(body.ResetType);
    }
  }

  #describe() {
    const allowed = Object.entries(this.bootValues).map(([key, values]) => [
      `${key}@Redfish.AllowableValues`,
      values,
    ]);
    const types = this.usesActionInfo
      ? { '@Redfish.ActionInfo': `${this.path}/ResetActionInfo` }
      : { 'ResetType@Redfish.AllowableValues': this.resetTypes };
    return {
      ...link(this.path),
      '@odata.type': '#ComputerSystem.v1_10_0.ComputerSystem',
      Id: this.id,
      Name: `System ${this.id}`,
      PowerState: this.power,
      Boot: { ...this.boot, ...Object.fromEntries(allowed) },
      Actions: { '#ComputerSystem.Reset': { target: `${this.path}/Actions/Reset`, ...types } },
    };
  }

  #patch({ Boot = {} }, tag) {
    if (tag === undefined) return refusal(428, 'PreconditionRequired', 'An If-Match header is required.');
    const strong = this.matchesOnlyStrongTags ? tag : tag.replace('W/', '');
    if (strong !== `"${this.version}"`) return refusal(412, 'PreconditionFailed', 'The ETag does not match.');
    for (const [key, value] of Object.entries(Boot)) {
      if (!this.bootValues[key]?.includes(value)) {
        return refusal(400, 'PropertyValueNotInList', `${key} cannot be ${value}.`);
      }
    }
    Object.assign(this.boot, Boot);
    this.version++;
    return { status: 204 };
  }

  #reset(type) {
    if (!this.resetTypes.includes(type))
      return refusal(400, 'ActionParameterNotSupported', `No ${type} here.`);
    const toggled = this.power === 'Off' ? 'On' : 'Off';
    const goal = {
      On: 'On',
      ForceOn: 'On',
      ForceOff: 'Off',
      GracefulShutdown: 'Off',
      PushPowerButton: toggled,
    }[type];
    if (goal === this.power) return refusal(409, 'NoOperation', `The system is already ${goal}.`);
    if (goal) this.power = this.isSlow ? `Powering${goal}` : goal;
    this.resets.push(type);
    this.version++;
    return { status: 204 };
  }
}

/** A Redfish service on loopback, as strict as the stricter BMCs: it wants ETags, and refuses a needless reset. */
export class RedfishEmulator {
  username = 'operator';
  password = 'fish-Secret:42';
  takesBasicAuth = true;
  sessions = new Set();
  requests = [];
  /** Sees each request first. It may return a reply of its own, or a promise that holds the request back. */
  intercept = () => undefined;
  #server;
  #dir = mkdtempSync(path.join(tmpdir(), 'berth-redfish-'));

  static async start({ systemIds = ['1'] } = {}) {
    const emulator = new RedfishEmulator(systemIds);
    await once(emulator.#server.listen(0, '127.0.0.1'), 'listening');
    emulator.address = `https://127.0.0.1:${emulator.#server.address().port}`;
    return emulator;
  }

  constructor(systemIds) {
    this.systems = systemIds.map((id) => new System(id));
    [this.system] = this.systems;
    const certificate = loopbackCertificate();
    this.caFile = path.join(this.#dir, 'ca.pem');
    writeFileSync(this.caFile, certificate.cert);
    this.#server = createServer(certificate, (request, response) => {
      this.#serve(request, response).catch(() => response.destroy());
    });
  }

  /** For a node of the `redfish` driver. */
  get driverInfo() {
    return {
      redfish_address: this.address,
      redfish_username: this.username,
      redfish_password: this.password,
      redfish_verify_ca: this.caFile,
    };
  }

  stop() {
    this.#server.close();
    this.#server.closeAllConnections();
    rmSync(this.#dir, { recursive: true, force: true });
  }

  async #serve(incoming, response) {
    const { method, headers } = incoming;
    const request = {
      method,
      headers,
      url: incoming.url.replace(/\/$/, ''),
      body: JSON.parse((await text(incoming)) || '{}'),
    };
    this.requests.push(request);
    const reply = (await this.intercept(request)) ?? this.#answer(request);
    response.writeHead(reply.status ?? 200, { 'content-type': 'application/json', ...reply.headers });
    response.end(typeof reply.body === 'object' ? JSON.stringify(reply.body) : reply.body);
  }

  #answer(request) {
    const { method, url, headers, body } = request;
    if (method === 'GET' && url === ROOT) return { body: this.#describe() };
    if (method === 'POST' && url === SESSIONS) return this.#logIn(body);
    if (!this.#isKnown(headers)) return refusal(401, 'NoValidSession', 'There is no valid session.');
    if (method === 'DELETE' && this.sessions.delete(url.slice(SESSIONS.length + 1))) return { status: 204 };
    if (method === 'GET' && url === `${ROOT}/Systems`) {
      return collection(
        url,
        'ComputerSystemCollection',
        this.systems.map((system) => system.path),
      );
    }
    const system = this.systems.find((candidate) => `${url}/`.startsWith(`${candidate.path}/`));
    return system?.answer(request) ?? refusal(404, 'ResourceMissingAtURI', `There is nothing at ${url}.`);
  }

  #describe() {
    return {
      ...link(`${ROOT}/`),
      '@odata.type': '#ServiceRoot.v1_5_0.ServiceRoot',
      Id: 'RootService',
      Name: 'Emulated BMC',
      RedfishVersion: '1.6.0',
      Systems: link(`${ROOT}/Systems`),
      Links: { Sessions: link(SESSIONS) },
    };
  }

  #logIn({ UserName, Password }) {
    if (UserName !== this.username || Password !== this.password) {
      return refusal(401, 'ResourceAtUriUnauthorized', 'The login failed.');
    }
    const token = randomUUID();
    this.sessions.add(token);
    const location = `${SESSIONS}/${token}`;
    return {
      status: 201,
      headers: { 'x-auth-token': token, location },
      body: { ...link(location), UserName },
    };
  }

  #isKnown(headers) {
    const basic = `Basic ${Buffer.from(`${this.username}:${this.password}`).toString('base64')}`;
    return (
      this.sessions.has(headers['x-auth-token']) || (this.takesBasicAuth && headers.authorization === basic)
    );
  }
}
