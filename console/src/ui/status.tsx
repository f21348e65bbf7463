import type { ReactNode } from 'react';

const TONES = [
  ['bad', /error|fail|killed|missing|over capacity|^host down$/],
  ['good', /^(active|available|up|enabled|power on|ready|success)$/],
  ['warn', /^(maintenance|disabled|verify_resize|rescue|needs-cleaning)$/],
  ['busy', /build|ing$|wait|reboot|resize$|queued/],
] as const;

/** In the API's own word, so that it reads the same as in every other client. */
export function Status({ value }: { readonly value: string }): ReactNode {
  const [tone = ''] = TONES.find(([, pattern]) => pattern.test(value.toLowerCase())) ?? [];
  return <span className={`status ${tone}`}>{value}</span>;
}
