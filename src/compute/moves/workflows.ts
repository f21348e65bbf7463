import type { Step, Workflow } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { streamingStep } from '../lifecycle/commands.ts';
import { clearSource, copy, fenceSource, recreate, resize, runDestination, stopSource } from './forward.ts';
import { MOVE_OPERATIONS, type MoveContext, type MoveStep, type Moving } from './moving.ts';
import { type OpenMove, requireOpenMove } from './store.ts';
import { clearDestination, restoreSource } from './undo.ts';

/**
 * | Move | Steps |
 * |---|---|
 * | Cold | `stop-source`, `copy` or `resize`, `run-destination`; and on confirm, `clear-source` |
 * | Live | `copy`, `run-destination`, `clear-source` |
 * | Evacuation | `recreate`, `fence-source`, `run-destination`, `clear-source` |
 * | Any, undone | `clear-destination`, `restore-source` |
 */
export function moveWorkflows(compute: Compute): Workflow<Moving>[] {
  const moveOf = ({ subject }: MoveContext): Promise<OpenMove> =>
    compute.db.read((reader) => requireOpenMove(reader, subject));
  const withMove = (step: MoveStep): Step<Moving> => {
    return async (context) => step(compute, context, await moveOf(context));
  };
  const steps = {
    'stop-source': withMove(stopSource),
    resize: withMove(resize),
    recreate: withMove(recreate),
    copy: streamingStep<Moving>(compute, 'copy', async (context, pipeId) => {
      return copy(compute, context, await moveOf(context), pipeId);
    }),
    'fence-source': withMove(fenceSource),
    'run-destination': withMove(runDestination),
    'clear-source': withMove(clearSource),
    'clear-destination': withMove(clearDestination),
    'restore-source': withMove(restoreSource),
  };
  return Object.values(MOVE_OPERATIONS).map((operation) => ({ ...operation, steps }));
}
