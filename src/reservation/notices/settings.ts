export interface SmtpServer {
  readonly host: string;
  readonly port: number;
  /** TLS from the first byte, TLS after STARTTLS, or none. A certificate is always checked. */
  readonly tls: 'implicit' | 'starttls' | 'none';
  readonly login?: { readonly user: string; readonly password: string };
}

export interface SmtpSettings extends SmtpServer {
  /** The sender's bare address. */
  readonly from: string;
  /** Certificates in PEM, trusted in place of the public authorities. */
  readonly ca?: string;
}

export interface WebhookSettings {
  readonly url: string;
  /** The bytes that sign each request. */
  readonly key: Uint8Array;
  /** Certificates in PEM, trusted in place of the public authorities. */
  readonly ca?: string;
}

/** A channel that is left out gets no notices. */
export interface NoticeSettings {
  readonly smtp?: SmtpSettings;
  readonly webhook?: WebhookSettings;
}
