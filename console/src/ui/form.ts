import { type SubmitEvent, useState } from 'react';
import { refreshAll } from '../api/queries.ts';

/** What a form's fields hold, by their names. */
export class Answers {
  readonly #data: FormData;

  constructor(form: HTMLFormElement) {
    this.#data = new FormData(form);
  }

  /** With its spaces, as a password needs. */
  exact(name: string): string {
    return String(this.#data.get(name) ?? '');
  }

  text(name: string): string {
    return this.exact(name).trim();
  }

  optional(name: string): string | undefined {
    return this.text(name) || undefined;
  }

  isTicked(name: string): boolean {
    return this.#data.has(name);
  }

  file(name: string): File {
    return this.#data.get(name) as File;
  }
}

interface Submission {
  readonly isBusy: boolean;
  readonly error: unknown;
  onSubmit(event: SubmitEvent<HTMLFormElement>): void;
}

export function useSubmission(submit: (answers: Answers) => Promise<void>): Submission {
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState<unknown>();
  const onSubmit = (event: SubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    if (isBusy) return;
    setBusy(true);
    setError(undefined);
    submit(new Answers(event.currentTarget))
      .catch(setError)
      .finally(() => {
        setBusy(false);
        refreshAll();
      });
  };
  return { isBusy, error, onSubmit };
}
