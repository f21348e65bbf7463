import { type ReactNode, useId, useState } from 'react';
import { useItem } from '../api/queries.ts';
import { FormDialog, openDialog } from '../ui/dialog.tsx';
import { Input, Select } from '../ui/fields.tsx';
import { byName } from '../ui/format.ts';
import { Loaded } from '../ui/states.tsx';
import { type Condition, describeCondition, OPERATORS } from './filter.ts';

const MOST_SUGGESTIONS = 100;

interface Property {
  readonly property: string;
  readonly values: string[];
}

function ConditionFields({ properties }: { readonly properties: readonly Property[] }): ReactNode {
  const names = properties.map(({ property }) => property);
  const [name, setName] = useState(names.includes('gpu_model') ? 'gpu_model' : names[0]);
  const values = properties.find(({ property }) => property === name)?.values ?? [];
  const listId = useId();
  return (
    <div className="row">
      <Select
        label="Property"
        name="property"
        required
        options={names.map((each) => [each, each])}
        value={name}
        onChange={({ target }) => setName(target.value)}
      />
      <Select label="Comparison" name="operator" options={Object.entries(OPERATORS)} />
      <Input key={name} label="Value" name="value" list={listId} required placeholder={values[0]} />
      <datalist id={listId}>
        {values
          .slice(0, MOST_SUGGESTIONS)
          .sort(byName)
          .map((value) => (
            <option key={value} value={value} />
          ))}
      </datalist>
    </div>
  );
}

function ConditionDialog({ add }: { add(condition: Condition): void }): ReactNode {
  const url = '/reservation/v1/os-hosts/properties?detail=True';
  const properties = useItem<Property[]>(url, 'resource_properties', { refetchInterval: false });
  return (
    <FormDialog
      title="Filter by hardware"
      verb="Filter"
      isBlocked={!properties.data}
      submit={async (answers) =>
        add([answers.text('operator') as Condition[0], answers.text('property'), answers.text('value')])
      }
    >
      <Loaded query={properties}>{(data) => <ConditionFields properties={data} />}</Loaded>
    </FormDialog>
  );
}

interface FilterBarProps {
  readonly conditions: readonly Condition[];
  onChange(conditions: readonly Condition[]): void;
}

export function FilterBar({ conditions, onChange }: FilterBarProps): ReactNode {
  const without = (text: string): Condition[] =>
    conditions.filter((each) => describeCondition(each) !== text);
  const add = (condition: Condition): void => onChange([...without(describeCondition(condition)), condition]);
  return (
    <>
      {conditions.map(describeCondition).map((text) => (
        <button
          key={text}
          type="button"
          className="chip"
          aria-label={`Remove the filter ${text}`}
          onClick={() => onChange(without(text))}
        >
          {text} ×
        </button>
      ))}
      <button type="button" onClick={() => openDialog(<ConditionDialog add={add} />)}>
        Filter by hardware
      </button>
    </>
  );
}
