import { redact } from './redact.ts';

/** A refusal that the caller should see. Each API renders it in its own format. */
export class ApiError extends Error {
  readonly status: number;
  /** The API's own name for the error, such as Neutron's `PortNotFound`. */
  readonly code: string | undefined;
  readonly headers: Readonly<Record<string, string>> | undefined;

  constructor(status: number, message: string, code?: string, headers?: Readonly<Record<string, string>>) {
    super(message);
    this.status = status;
    this.code = code;
    this.headers = headers;
  }
}

type Refusal = (message: string, code?: string) => ApiError;

export const badRequest: Refusal = (message, code) => new ApiError(400, message, code);
export const forbidden: Refusal = (message, code) => new ApiError(403, message, code);
export const notFound: Refusal = (message, code) => new ApiError(404, message, code);
export const conflict: Refusal = (message, code) => new ApiError(409, message, code);

/** A refusal that will pass, and says when it is worth asking again. */
export function retryLater(status: 429 | 503, message: string, afterSeconds: number): ApiError {
  return new ApiError(status, message, undefined, { 'retry-after': String(afterSeconds) });
}

export function unauthenticated(): ApiError {
  return new ApiError(401, 'The request you have made requires authentication.');
}

export function invalidField(field: string, reason: string): ApiError {
  return badRequest(`Invalid input for field/attribute ${field}. ${reason}`);
}

/** For a part of an upstream API that Berth leaves out. */
export function unsupported(what: string): ApiError {
  return badRequest(`Berth does not support ${what}.`);
}

/** A fault in how a command was started. It ends the command with its one line, and no stack. */
export class StartupError extends Error {}

/** Without secrets, because it may be stored, printed or sent on. */
export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && error.message === '') return messageOf(error.errors[0]);
  return redact(error instanceof Error ? error.message : String(error));
}

/** The `code` of an error from Node.js or a database driver. */
export function codeOf(error: unknown): string | undefined {
  if (error instanceof Error && 'code' in error && typeof error.code === 'string') return error.code;
  return undefined;
}
