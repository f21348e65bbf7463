import { type ComponentProps, useEffect, useRef, useState } from 'react';
import type { Period } from '../ui/time.ts';
import { type Range, stepAround } from './range.ts';

export const ROW_HEIGHT = 40;

type Pointer = Pick<MouseEvent, 'clientX' | 'clientY'>;

interface Point {
  readonly row: number;
  readonly instant: number;
}

export interface Selection extends Period {
  readonly firstRow: number;
  readonly lastRow: number;
}

interface Drag {
  readonly selection: Selection | undefined;
  /** For the element that holds all the rows. */
  readonly handlers: ComponentProps<'div'>;
}

function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}

/** Whole steps of the grid, and nothing of the past. */
function selectionOf(range: Range, from: Point, to: Point): Selection | undefined {
  const start = Math.max(stepAround(range, Math.min(from.instant, to.instant)).start, Date.now());
  const { end } = stepAround(range, Math.max(from.instant, to.instant));
  if (end <= start) return undefined;
  return { start, end, firstRow: Math.min(from.row, to.row), lastRow: Math.max(from.row, to.row) };
}

function pointAt(rows: HTMLElement, { clientX, clientY }: Pointer, range: Range): Point {
  const track = (rows.querySelector('.overlay') as HTMLElement).getBoundingClientRect();
  const instant = range.start + ((clientX - track.left) / track.width) * (range.end - range.start);
  return {
    row: Math.floor(clamp(clientY - track.top, 0, track.height - 1) / ROW_HEIGHT),
    instant: clamp(instant, range.start, range.end - 1),
  };
}

export function useDrag(range: Range, onSelect: (selection: Selection) => void): Drag {
  const [drag, setDrag] = useState<{ rows: HTMLElement; from: Point; to: Point }>();
  const pointer = useRef<Pointer>({ clientX: 0, clientY: 0 });
  const rows = drag?.rows;

  useEffect(() => {
    if (!rows) return;
    const ended = new AbortController();
    const options = { signal: ended.signal, capture: true };
    // A scroll moves the rows under a pointer that stands still.
    const follow = (): void =>
      setDrag((last) => last && { ...last, to: pointAt(rows, pointer.current, range) });
    addEventListener('scroll', follow, options);
    addEventListener('keydown', ({ key }) => key === 'Escape' && setDrag(undefined), options);
    return () => ended.abort();
  }, [rows, range]);

  const handlers: Drag['handlers'] = {
    onPointerDown(event) {
      const isOnControl = (event.target as HTMLElement).closest('a, button, .machine') !== null;
      if (event.button !== 0 || isOnControl) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      pointer.current = event;
      const from = pointAt(event.currentTarget, event, range);
      setDrag({ rows: event.currentTarget, from, to: from });
    },
    onPointerMove(event) {
      pointer.current = event;
      if (drag) setDrag({ ...drag, to: pointAt(drag.rows, event, range) });
    },
    onPointerCancel: () => setDrag(undefined),
    onPointerUp(event) {
      const selection = drag && selectionOf(range, drag.from, pointAt(drag.rows, event, range));
      setDrag(undefined);
      if (selection) onSelect(selection);
    },
  };
  return { selection: drag && selectionOf(range, drag.from, drag.to), handlers };
}
