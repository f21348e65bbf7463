/** Calls a path of Berth's, such as `/berth/v1/join-tokens`. A refusal throws. */
export type ApiCall = <Reply>(
  method: string,
  path: string,
  body?: object,
  headers?: Record<string, string>,
) => Promise<Reply>;
