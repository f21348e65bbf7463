import { type ComponentProps, type ReactNode, useId } from 'react';

interface Labelled {
  readonly label: string;
  readonly hint?: string;
}

interface ControlIds {
  readonly id: string;
  readonly 'aria-describedby': string | undefined;
}

function Field({ label, hint, children }: Labelled & { children(ids: ControlIds): ReactNode }): ReactNode {
  const id = useId();
  const hintId = hint && `${id}-hint`;
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, 'aria-describedby': hintId })}
      {hint && <small id={hintId}>{hint}</small>}
    </div>
  );
}

export function Input({ label, hint, ...props }: Labelled & ComponentProps<'input'>): ReactNode {
  return (
    <Field label={label} hint={hint}>
      {(ids) => <input autoComplete="off" {...ids} {...props} />}
    </Field>
  );
}

export function TextArea({ label, hint, ...props }: Labelled & ComponentProps<'textarea'>): ReactNode {
  return (
    <Field label={label} hint={hint}>
      {(ids) => <textarea rows={4} spellCheck={false} {...ids} {...props} />}
    </Field>
  );
}

export type Option = readonly [value: string, label: string];

export function Options({ options }: { readonly options: readonly Option[] }): ReactNode {
  return options.map(([value, label]) => (
    <option key={value} value={value}>
      {label}
    </option>
  ));
}

type SelectProps = Labelled & ComponentProps<'select'> & { readonly options: readonly Option[] };

export function Select({ label, hint, options, ...props }: SelectProps): ReactNode {
  return (
    <Field label={label} hint={hint}>
      {(ids) => (
        <select {...ids} {...props}>
          <Options options={options} />
        </select>
      )}
    </Field>
  );
}

type TickProps = ComponentProps<'input'> & Labelled & { onTick?(isTicked: boolean): void };

export function Tick({ label, hint, onTick, ...props }: TickProps): ReactNode {
  return (
    <label className="tick">
      <input type="checkbox" onChange={(event) => onTick?.(event.target.checked)} {...props} />
      <span>
        {label}
        {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}

interface SearchProps {
  readonly label: string;
  readonly value: string;
  onChange(value: string): void;
}

export function Search({ label, value, onChange }: SearchProps): ReactNode {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    />
  );
}

export function Segments({
  label,
  value,
  options,
  onChange,
}: SearchProps & { options: readonly Option[] }): ReactNode {
  return (
    <fieldset className="segments" aria-label={label}>
      {options.map(([each, text]) => (
        <button key={each} type="button" aria-pressed={each === value} onClick={() => onChange(each)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

const LENGTH_UNITS: Option[] = [
  ['m', 'minutes'],
  ['h', 'hours'],
  ['d', 'days'],
  ['w', 'weeks'],
];

/** Its value is a length as the APIs take it, such as `3d`. */
export function LengthFields({ label, value, onChange }: SearchProps): ReactNode {
  const [count, unit] = [value.slice(0, -1), value.slice(-1)];
  return (
    <>
      <Input
        label={label}
        type="number"
        min={1}
        required
        value={count}
        onChange={(event) => onChange(event.target.value + unit)}
      />
      <Select
        label="Unit"
        options={LENGTH_UNITS}
        value={unit}
        onChange={(event) => onChange(count + event.target.value)}
      />
    </>
  );
}
