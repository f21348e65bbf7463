import { type ComponentProps, type PointerEvent, useEffect, useState } from 'react';
import type { Period } from '../ui/time.ts';
import { type Range, stepAround } from './range.ts';

export const ROW_HEIGHT = 40;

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

export function useDrag(range: Range, rows: number, onSelect: (selection: Selection) => void): Drag {
  const [drag, setDrag] = useState<{ from: Point; to: Point }>();
  const isDragging = drag !== undefined;

  useEffect(() => {
    if (!isDragging) return;
    const giveUp = ({ key }: KeyboardEvent): unknown => key === 'Escape' && setDrag(undefined);
    addEventListener('keydown', giveUp);
    return () => removeEventListener('keydown', giveUp);
  }, [isDragging]);

  const pointOf = ({ currentTarget, clientX, clientY }: PointerEvent<HTMLElement>): Point => {
    const track = (currentTarget.querySelector('.overlay') as HTMLElement).getBoundingClientRect();
    const instant = range.start + ((clientX - track.left) / track.width) * (range.end - range.start);
    return {
      row: clamp(Math.floor((clientY - track.top) / ROW_HEIGHT), 0, rows - 1),
      instant: clamp(instant, range.start, range.end - 1),
    };
  };

  const handlers: Drag['handlers'] = {
    onPointerDown(event) {
      const isOnControl = (event.target as HTMLElement).closest('a, button, .machine') !== null;
      if (event.button !== 0 || isOnControl) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      setDrag({ from: pointOf(event), to: pointOf(event) });
    },
    onPointerMove: (event) => drag && setDrag({ from: drag.from, to: pointOf(event) }),
    onPointerCancel: () => setDrag(undefined),
    onPointerUp(event) {
      const selection = drag && selectionOf(range, drag.from, pointOf(event));
      setDrag(undefined);
      if (selection) onSelect(selection);
    },
  };
  return { selection: drag && selectionOf(range, drag.from, drag.to), handlers };
}
