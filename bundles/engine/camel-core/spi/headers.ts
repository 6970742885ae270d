import type { Headers } from "caravanserai/routes";

/** A header that may steer a component: the route has set it itself, and no caller, sender or back end has sent it. */
export function ownHeader(headers: Headers, name: string): unknown {
  const value = headers.get(name);
  return value === undefined || headers.sourceOf(name) === undefined ? value : undefined;
}
