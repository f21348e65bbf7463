import type { ReactNode } from 'react';
import { isOperator, useSession } from '../api/session.ts';
import { Buttons, opening } from '../ui/actions.tsx';
import { InfoDialog } from '../ui/dialog.tsx';
import { formatBytes, MIB } from '../ui/format.ts';
import { Facts } from '../ui/layout.tsx';
import { Note } from '../ui/states.tsx';
import { BookDialog } from './book-dialog.tsx';
import type { Machine } from './machines.ts';
import { PlanMaintenanceDialog } from './maintenance.tsx';

export function hardwareOf({ properties }: Machine): string {
  const { gpu_model: model, gpu_count: gpus, vcpus, memory_mb: memoryMb } = properties;
  if (model) return Number(gpus) > 0 ? `${gpus} × ${model}` : String(model);
  return vcpus ? `${vcpus} CPUs, ${formatBytes(Number(memoryMb) * MIB)}` : '';
}

export function MachineDialog({ machine }: { readonly machine: Machine }): ReactNode {
  const machines = [machine.name];
  const actions = [
    opening('Book this machine', <BookDialog machines={machines} conditions={[]} />, true),
    isOperator(useSession()) && opening('Plan maintenance', <PlanMaintenanceDialog machines={machines} />),
  ];
  return (
    <InfoDialog title={machine.name} isWide>
      {machine.fault && <Note tone="warn">{machine.fault}</Note>}
      <div className="toolbar">
        <Buttons actions={actions} />
      </div>
      <Facts facts={Object.entries(machine.properties)} />
    </InfoDialog>
  );
}
