import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { clientOf } from '../../../src/agent/network/dhcp/client.ts';
import { serverAddressOf } from '../../../src/agent/network/dhcp/plan.ts';
import { layoutOf } from '../../../src/agent/network/router/layout.ts';
import { routerPlan } from '../../../src/agent/network/router/plan.ts';
import { dhcpOptions, port, segment, stateOf, subnet } from './states.js';

describe('what dnsmasq is told of a port', () => {
  const SERVER = '169.254.1.1';
  const macAddress = 'fa:16:3e:00:00:01';

  function linesOf(subnets, addresses, more = {}) {
    const network = segment(subnets);
    const client = clientOf(port('guest', network, addresses, { macAddress, ...more }), network, SERVER);
    return client?.lines.map((line) => line.replace('dhcp-option=tag:fa163e000001,', ''));
  }

  function withOptions(values, more) {
    const subnets = [subnet('10.0.0.0/24', '10.0.0.1', more)];
    return linesOf(subnets, ['10.0.0.5'], { dhcpOptions: dhcpOptions(4, values) });
  }

  test('its own router replaces the gateway in the routes too', () => {
    expect(withOptions({ router: '10.0.0.2', mtu: '1400' })).toEqual([
      'dhcp-host=fa:16:3e:00:00:01,set:fa163e000001,10.0.0.5',
      '3,10.0.0.2',
      '26,1400s',
      '121,169.254.1.1/32,0.0.0.0,0.0.0.0/0,10.0.0.2',
      '249,169.254.1.1/32,0.0.0.0,0.0.0.0/0,10.0.0.2',
    ]);
  });

  test('a boot file needs iPXE, and a URL that cannot add to the configuration', () => {
    const dir = mkdtempSync(path.join(tmpdir(), 'berth-ipxe-'));
    onTestFinished(() => rmSync(dir, { recursive: true }));
    const network = segment([subnet('10.0.0.0/24', null)]);
    const boot = (scriptUrl) => {
      const netboot = { scriptUrl, fileServer: '10.0.0.2', isSpare: false };
      return clientOf(port('outside', network, ['10.0.0.5'], { macAddress, netboot }), network, SERVER, dir)
        .lines;
    };
    writeFileSync(path.join(dir, 'undionly.kpxe'), '');
    expect(() => boot('http://192.0.2.1/')).toThrow(
      'has no snponly.efi or ipxe.efi; install the package ipxe',
    );
    writeFileSync(path.join(dir, 'ipxe.efi'), '');
    expect(boot('http://192.0.2.1/a,"b').slice(1, 4)).toEqual([
      'dhcp-boot=tag:fa163e000001,tag:ipxe,"http://192.0.2.1/a,\\"b",,10.0.0.2',
      'dhcp-boot=tag:fa163e000001,tag:!ipxe,tag:bios,undionly.kpxe,,10.0.0.2',
      'dhcp-boot=tag:fa163e000001,tag:!ipxe,tag:uefi,ipxe.efi,,10.0.0.2',
    ]);
    expect(() => boot('http://192.0.2.1/\nport=53')).toThrow('is not a URL that DHCP can carry');
  });

  test('an empty value withholds what the subnet gives', () => {
    const lines = withOptions({ router: '', 'dns-server': '', 121: '' }, { dnsServers: ['10.0.0.53'] });
    expect(lines.slice(1)).toEqual(['26,1450s']);
  });

  test("a default host route takes the gateway's place", () => {
    const routes = [{ destination: '0.0.0.0/0', nextHop: '10.0.0.9' }];
    expect(withOptions({}, { routes })).toContain('121,169.254.1.1/32,0.0.0.0,0.0.0.0/0,10.0.0.9');
  });

  test('one IPv4 address is leased, and the IPv6 addresses of stateful subnets', () => {
    const subnets = [
      subnet('10.0.0.0/24', null, { dhcp: false }),
      subnet('10.0.1.0/24', null),
      subnet('10.0.2.0/24', null),
      subnet('2001:db8:1::/64', null),
      subnet('2001:db8:2::/64', null, { addressMode: 'dhcpv6-stateless' }),
    ];
    const [host] = linesOf(subnets, ['10.0.0.5', '10.0.1.5', '10.0.2.5', '2001:db8:1::5', '2001:db8:2::5']);
    expect(host).toBe('dhcp-host=fa:16:3e:00:00:01,set:fa163e000001,10.0.1.5,[2001:db8:1::5]');
  });

  test('the first 20 of the most addresses that the API allows', () => {
    const addresses = Array.from(
      { length: 64 },
      (_, index) => `2001:db8:1111:2222:3333:4444:5555:${1000 + index}`,
    );
    const [host] = linesOf(Array(64).fill(subnet('2001:db8::/32', null)), addresses);
    expect(host.match(/(?<=\[)[^\]]+/g)).toEqual(addresses.slice(0, 20));
  });

  test.each([{ dhcp: false }, { addressMode: 'slaac' }, { advertisementMode: 'dhcpv6-stateful' }])(
    'nothing on a subnet with %o',
    (more) => expect(linesOf([subnet('2001:db8::/64', null, more)], ['2001:db8::5'])).toBeUndefined(),
  );

  test('what is not data of its kind is refused', () => {
    const subnets = [subnet('10.0.0.0/24', null)];
    expect(() => linesOf(subnets, ['10.0.0.5\nport=53'])).toThrow('malformed IP address');
    expect(() => linesOf(subnets, ['10.0.0.5'], { macAddress: '*:*:*:*:*:*' })).toThrow(
      'malformed MAC address',
    );
    expect(() => withOptions({}, { dnsServers: ['a,b'] })).toThrow('malformed IP address');
    expect(() => withOptions({ 'tag:other': '1' })).toThrow('not a DHCPv4 option');
  });

  test('the most routes that the API allows fit', () => {
    const routes = Array.from({ length: 20 }, (_, index) => ({
      destination: `192.168.100.${100 + index}/32`,
      nextHop: '192.168.200.200',
    }));
    expect(withOptions({}, { routes }).at(-1).split(',')).toHaveLength(1 + 2 * 22);
  });

  test("the server's address depends only on the network", () => {
    const network = segment([]);
    expect(serverAddressOf({ ...segment([]), networkId: network.networkId })).toBe(serverAddressOf(network));
  });
});

describe("a router's plan", () => {
  const external = segment([subnet('192.0.2.0/24', '192.0.2.1'), subnet('203.0.113.0/24', null)]);
  const inside = segment([subnet('10.0.0.0/24', '10.0.0.1')]);
  const insidePort = port('router', inside, ['10.0.0.1']);
  const floatingPort = port('floating', external, [null, '203.0.113.5']);

  function planOf({ ready = [external, inside], obstacle = null, fixedAddress = '10.0.0.5' } = {}) {
    const gatewayPort = port('router', external, ['192.0.2.10'], { obstacle });
    const router = {
      interfacePortIds: [insidePort.id],
      gateway: { portId: gatewayPort.id, snat: true },
      routes: [{ destination: '172.16.0.0/12', nextHop: '10.0.0.9' }],
      floatingIps: [{ portId: floatingPort.id, address: '203.0.113.5', fixedAddress }],
    };
    const state = stateOf({ segments: [external, inside], ports: [gatewayPort, insidePort, floatingPort] });
    return routerPlan(router, layoutOf(router, state, new Map(ready.map(({ id }) => [id, 'br0']))));
  }

  const destinations = (plan) => plan.routes.map((route) => route.destination);

  test("reaches the external network's other subnets directly", () => {
    expect(destinations(planOf())).toEqual(['203.0.113.0/24', '0.0.0.0/0', '172.16.0.0/12']);
  });

  test('leaves out only what needs a bridge that is not ready', () => {
    expect(destinations(planOf({ ready: [external] }))).toEqual(['203.0.113.0/24', '0.0.0.0/0']);
    const withoutGateway = planOf({ ready: [inside] });
    expect(withoutGateway.legs.map((leg) => leg.addresses)).toEqual([['10.0.0.1/24']]);
    expect(withoutGateway.rules).not.toContain('snat');
  });

  test('announces its addresses only when they can be heard', () => {
    expect(planOf().legs[1].announced).toEqual(['192.0.2.10', '203.0.113.5']);
    expect(planOf({ obstacle: 'The VLAN is not on the switch.' }).legs[1].announced).toEqual([]);
  });

  test('takes nothing but an address into its rules', () => {
    expect(() => planOf({ fixedAddress: '10.0.0.5 }; flush ruleset' })).toThrow('needs IPv4 addresses');
  });
});
