const UNKNOWN_AUTHORITY = /SELF_SIGNED|^UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)|^CERT_(UNTRUSTED|SIGNATURE)/;
const UNFIT_CERTIFICATE = /^(ERR_TLS_CERT_|CERT_|INVALID_(CA|PURPOSE))/;

/** Says why a TLS connection failed, or nothing if the error is of another kind. `remedy` names an authority. */
export function tlsProblemOf(error: unknown, remedy: string): string | undefined {
  if (!(error instanceof Error) || !('code' in error)) return undefined;
  const code = String(error.code);
  const distrust = `The server's certificate is not trusted (${error.message.trim()}).`;
  if (UNKNOWN_AUTHORITY.test(code)) return `${distrust} ${remedy}`;
  if (UNFIT_CERTIFICATE.test(code)) return distrust;
  return /wrong.version.number/i.test(error.message)
    ? 'The server does not speak TLS on this port.'
    : undefined;
}
