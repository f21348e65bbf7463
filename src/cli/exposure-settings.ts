import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { BlockList, isIP, isIPv6 } from 'node:net';
import path from 'node:path';
import { createSecureContext } from 'node:tls';
import {
  type Address,
  type Certificate,
  messageOf,
  StartupError,
  USUAL_MAX_REQUESTS,
} from '../platform/index.ts';
import type { ControlPlaneOptions } from './control-plane/control-plane.ts';
import { commaList, httpUrl, nonEmpty, type Settings } from './settings.ts';

const MOST_REQUESTS = 1_000_000;

export function parseAddress(text: string): Address {
  const [, ipv6, name, port] = /^(?:\[(.+)\]|([\w.-]+)):(\d{1,5})$/.exec(text) ?? [];
  const host = ipv6 !== undefined && isIPv6(ipv6) ? ipv6 : name;
  if (host === undefined || Number(port) > 65_535) throw new Error(`'${text}' is not HOST:PORT`);
  return { host, port: Number(port) };
}

function parsePublicUrl(text: string): string {
  const url = httpUrl(text);
  if (url !== new URL(url).origin)
    throw new Error('it has a path, and Berth must be at the root of its host');
  return url;
}

function parseProxies(text: string): BlockList {
  const proxies = new BlockList();
  for (const item of commaList(text)) {
    const [, address = '', digits] = /^([^/%]+)(?:\/(\d{1,3}))?$/.exec(item) ?? [];
    const bits = isIPv6(address) ? 128 : 32;
    const length = Number(digits ?? bits);
    if (!isIP(address) || length > bits) throw new Error(`'${item}' is not an IP address or a CIDR`);
    proxies.addSubnet(address, length, isIPv6(address) ? 'ipv6' : 'ipv4');
  }
  return proxies;
}

function parseMaxRequests(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MOST_REQUESTS) return Number(text);
  throw new Error(`'${text}' is not a whole number from 1 to ${MOST_REQUESTS}`);
}

const parseFile = (text: string): string => path.resolve(nonEmpty(text));

export const EXPOSURE_SETTINGS = {
  'tls-cert': {
    placeholder: 'FILE',
    help: 'serve HTTPS with this PEM certificate and its chain; SIGHUP reads it again',
    parse: parseFile,
  },
  'tls-key': { placeholder: 'FILE', help: "the certificate's PEM key", parse: parseFile },
  'public-url': {
    placeholder: 'URL',
    help: 'the address in the catalog and in links (default: the one that each client used)',
    parse: parsePublicUrl,
  },
  'trusted-proxies': {
    placeholder: 'CIDRS',
    help: 'believe X-Forwarded-For and X-Forwarded-Proto from these addresses',
    list: true,
    parse: parseProxies,
  },
  'max-requests': {
    placeholder: 'N',
    help: `answer 503 while more requests than this are under way (default: ${USUAL_MAX_REQUESTS})`,
    parse: parseMaxRequests,
  },
  'provisioning-listen': {
    placeholder: 'HOST:PORT',
    help: 'a second port, without TLS, that serves only nodes which boot the ramdisk',
    parse: parseAddress,
  },
};

type ExposureSettings = Settings<typeof EXPOSURE_SETTINGS>;

/** Reads the files as they are now, and checks that they belong together. */
export function readCertificate(settings: ExposureSettings): Certificate | undefined {
  const { 'tls-cert': certFile, 'tls-key': keyFile } = settings;
  if (certFile === undefined && keyFile === undefined) return undefined;
  if (certFile === undefined || keyFile === undefined) {
    throw new StartupError('--tls-cert and --tls-key go together.');
  }
  const refuse = (reason: string): StartupError =>
    new StartupError(`Cannot use the certificate ${certFile} with the key ${keyFile}: ${reason}`);
  try {
    const certificate = { cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8') };
    if (!certificate.cert.includes('CERTIFICATE-----')) throw new Error('the first is no PEM certificate');
    if (!certificate.key.includes('PRIVATE KEY-----')) throw new Error('the second is no PEM private key');
    if (certificate.key.includes('ENCRYPTED')) throw new Error('the key must not have a passphrase');
    if (!new X509Certificate(certificate.cert).checkPrivateKey(createPrivateKey(certificate.key))) {
      throw new Error('the key is not that of the first certificate in the file');
    }
    createSecureContext(certificate);
    return certificate;
  } catch (error) {
    throw refuse(messageOf(error));
  }
}

export function exposureOptions(settings: ExposureSettings): Partial<ControlPlaneOptions> {
  return {
    certificate: readCertificate(settings),
    publicUrl: settings['public-url'],
    trustedProxies: settings['trusted-proxies'],
    maxRequests: settings['max-requests'],
    provisioningListen: settings['provisioning-listen'],
  };
}
