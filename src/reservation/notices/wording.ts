import { isoSeconds } from '../../platform/index.ts';
import type { Notice } from './notice.ts';

const LONGEST_NAME = 80;
const LONGEST_REASON = 300;

export interface Wording {
  readonly subject: string;
  readonly text: string;
}

/** Keeps what a user typed from starting a line of its own, or reversing the text around it. */
function oneLine(text: string, longest: number): string {
  const characters = [...text.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ').trim()];
  return characters.length > longest ? `${characters.slice(0, longest).join('')}...` : characters.join('');
}

/** `2030-01-02 03:04 UTC`. Seconds are cut off, so an end never reads later than it is. */
function utc(instant: number): string {
  return `${isoSeconds(instant).slice(0, 16).replace('T', ' ')} UTC`;
}

function newsOf({ kind, lease }: Notice): { readonly news: string; readonly advice: readonly string[] } {
  const atTheEnd = [
    'When it ends, its servers will be deleted and its nodes erased.',
    'Copy off what you need before then, or ask for more time:',
    '',
    `    berth lease extend ${lease.id} --for 1d`,
  ];
  switch (kind) {
    case 'started':
      return { news: 'has started', advice: atTheEnd };
    case 'ending':
      return { news: `ends at ${utc(lease.end)}`, advice: atTheEnd };
    case 'ended':
      return { news: 'has ended', advice: ['Any servers left in it are deleted, and its nodes are erased.'] };
    case 'degraded':
      return {
        news: 'is degraded',
        advice: ['It lacks something that it was promised. It keeps its dates, and all the rest.'],
      };
  }
}

export function wordingOf(notice: Notice): Wording {
  const { lease } = notice;
  const { news, advice } = newsOf(notice);
  const headline = `Your lease "${oneLine(lease.name, LONGEST_NAME)}" ${news}`;
  const reasons = lease.reasons.map((reason) => `- ${oneLine(reason, LONGEST_REASON)}`);
  const facts = [
    `Lease:    ${lease.id}`,
    `Project:  ${lease.projectId}`,
    `Start:    ${utc(lease.start)}`,
    `End:      ${utc(lease.end)}`,
  ];
  const paragraphs = [[`${headline}.`], reasons, advice, facts].filter((lines) => lines.length > 0);
  return { subject: headline, text: `${paragraphs.map((lines) => lines.join('\n')).join('\n\n')}\n` };
}
