import type { ReactNode } from 'react';
import { Input } from '../ui/fields.tsx';
import type { Answers } from '../ui/form.ts';

export function NewPasswordFields(): ReactNode {
  return (
    <>
      <Input label="New password" name="password" type="password" autoComplete="new-password" required />
      <Input
        label="New password again"
        name="repeated"
        type="password"
        autoComplete="new-password"
        required
      />
    </>
  );
}

export function newPasswordIn(answers: Answers): string {
  if (answers.exact('password') !== answers.exact('repeated')) throw new Error('The two passwords differ.');
  return answers.exact('password');
}
