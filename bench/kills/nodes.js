import { machineOf } from './site.js';
import { checkEqual } from './user.js';

/** A node that is used through the bare-metal API alone. */
export class Node {
  constructor(session, site, name) {
    Object.assign(this, { session, site, name, path: `/baremetal/v1/nodes/${name}` });
  }

  async settled() {
    const node = await this.session.until(
      () => this.session.get(`${this.path}/states`),
      (states) => states.target_power_state === null && states.target_provision_state === null,
    );
    return { state: node.provision_state, power: node.power_state, error: node.last_error };
  }

  #move(name, kind, target, state, power) {
    const send = () => this.session.send('PUT', `${this.path}/states/${kind}`, { target });
    return { name, send, isDone: (after) => after.state === state && after.power === power && !after.error };
  }

  moves({ state }) {
    if (state === 'available') {
      const deploy = this.#move('node deploy', 'provision', 'active', 'active', 'power on');
      const image = [{ op: 'add', path: '/instance_info/image_source', value: this.site.imageId }];
      return [{ ...deploy, send: () => this.session.insist('PATCH', this.path, image).then(deploy.send) }];
    }
    return [
      this.#move('node power', 'power', 'power off', 'active', 'power off'),
      this.#move('node power', 'power', 'rebooting', 'active', 'power on'),
      { ...this.#move('node undeploy', 'provision', 'deleted', 'available', 'power off'), clears: true },
    ];
  }

  async compareHardware({ state, power }) {
    checkEqual(
      await machineOf(this.session, this.name),
      { power, hasImage: state === 'active' },
      'the machine',
    );
  }
}
