// A message on its way to another process. A copy of an instance would lack its methods, so only plain data may go.
import { types } from "node:util";
import { Problem } from "caravanserai";
import { permanent } from "caravanserai/internal";
import { ExactNumber } from "caravanserai/json";
import { isLazyBody, isPlainObject, materialize } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { captureMessage } from "../state/stored-message.ts";

function isCopiedWhole(value: object): boolean {
  return (
    types.isArrayBufferView(value) ||
    types.isDate(value) ||
    types.isBoxedPrimitive(value) ||
    types.isAnyArrayBuffer(value) ||
    types.isRegExp(value) ||
    value instanceof ExactNumber ||
    isLazyBody(value)
  );
}

function itemsOf(value: object): Iterable<readonly [key: unknown, item: unknown]> | undefined {
  if (Array.isArray(value) || types.isMap(value) || types.isSet(value)) return value.entries();
  return isPlainObject(value) ? Object.entries(value) : undefined;
}

/** The first thing in a value that is not plain data, as in `.lines.0.price is a Money`. */
function findLive(value: unknown, seen = new Set<object>()): string | undefined {
  if (typeof value === "function" || typeof value === "symbol") return ` is a ${typeof value}`;
  if (typeof value !== "object" || value === null || seen.has(value) || isCopiedWhole(value)) return undefined;
  seen.add(value);
  const items = itemsOf(value);
  if (!items) return ` is an instance of ${value.constructor?.name || "a class"}`;
  for (const [key, item] of items) {
    const found = findLive(item, seen);
    if (found !== undefined) return `.${String(key)}${found}`;
  }
  return undefined;
}

function refuse(name: string, what: string): never {
  throw permanent(
    new Problem("WORKER_CANNOT_CROSS", {
      message: `${name} is in another process, where only plain data can go, and the ${what}.`,
      hint: "Convert it to text, bytes or plain objects first, or put both bundles in one group of etc/workers.cfg.",
    }),
  );
}

/** Properties and variables that are not plain data stay behind, since the engine and its components keep their own there. */
export function packMessage(x: RouteExchange, name: string): Buffer {
  x.body = materialize(x.body);
  const inBody = findLive(x.body);
  if (inBody !== undefined) refuse(name, `body${inBody}`);
  for (const [header, value] of x.headers.withSources()) {
    const inHeader = findLive(value);
    if (inHeader !== undefined) refuse(name, `header ${header}${inHeader}`);
  }
  const copy = x.copy();
  for (const values of copy.hasVariables ? [copy.properties, copy.variables] : [copy.properties]) {
    for (const [key, value] of values) if (!types.isNativeError(value) && findLive(value)) values.delete(key);
  }
  return captureMessage(copy)();
}
