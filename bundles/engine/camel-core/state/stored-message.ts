// A message in the form in which aggregation groups and hand-overs store it.
import { deserialize, serialize } from "node:v8";
import { messageOf } from "caravanserai/internal";
import { fromStorable, toStorable } from "caravanserai/values";
import { RouteExchange } from "../runtime/exchange.ts";
import { tracing, type TraceHeaders } from "../spi/tracing.ts";

type Encoded = [
  body: unknown,
  headers: [string, unknown, string?][],
  properties: [string, unknown][],
  variables: [string, unknown][],
  trace?: TraceHeaders,
];

/** Begins a message in JSON. Any other is in V8's wire format, which is several times slower to write. */
const OPENING_BRACKET = 0x5b;

const encode = (value: unknown): Buffer => serialize(toStorable(value));

function isStorable([, value]: readonly [string, unknown, ...unknown[]]): boolean {
  try {
    return encode(value).length > 0;
  } catch {
    return false;
  }
}

/** The last element, which a message without a trace does not have. */
function storedTrace({ trace }: RouteExchange): [TraceHeaders?] {
  return trace ? [trace.headers] : [];
}

/** Headers and properties that are live objects, such as functions, are left out. */
export function encodeMessage(x: RouteExchange): Buffer {
  const headers = x.headers.withSources();
  const trace = storedTrace(x);
  try {
    return encode([x.body, headers, [...x.properties], [...x.variables], ...trace] satisfies Encoded);
  } catch (error) {
    if (!isStorable(["body", x.body]))
      throw new TypeError(`The body cannot be stored (${messageOf(error)}). Convert it, or name a memory repository.`);
    return encode([
      x.body,
      headers.filter(isStorable),
      [...x.properties].filter(isStorable),
      [...x.variables].filter(isStorable),
      ...trace,
    ] satisfies Encoded);
  }
}

function isJsonScalar(value: unknown): boolean {
  if (typeof value === "number") return Number.isFinite(value) && !Object.is(value, -0);
  return typeof value === "string" || typeof value === "boolean" || value === null;
}

function holdsScalar([, value]: readonly [string, unknown]): boolean {
  return isJsonScalar(value);
}

/**
 * The message as it is now. Most are never written, so one that holds nothing that could change or be refused is
 * encoded only when asked for.
 */
export function captureMessage(x: RouteExchange): () => Buffer {
  const { body } = x;
  const properties = x.propertyList();
  const variables = x.hasVariables ? [...x.variables] : [];
  const isPlain =
    isJsonScalar(body) &&
    x.headers.every(isJsonScalar) &&
    properties.every(holdsScalar) &&
    variables.every(holdsScalar);
  const { headers } = x.save();
  const trace = storedTrace(x);
  let bytes = isPlain ? undefined : encodeMessage(x);
  return () => {
    bytes ??= Buffer.from(
      JSON.stringify([body, headers.withSources(), properties, variables, ...trace] satisfies Encoded),
    );
    return bytes;
  };
}

function parse(bytes: Uint8Array): unknown {
  if (bytes[0] !== OPENING_BRACKET) return fromStorable(deserialize(bytes));
  return JSON.parse(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString());
}

export function decodeMessage(bytes: Uint8Array): RouteExchange {
  const [body, headers, properties, variables, trace] = parse(bytes) as Encoded;
  const x = new RouteExchange(body);
  for (const [name, value, source] of headers) {
    if (source === undefined) x.headers.set(name, value);
    else x.headers.setFrom(source, name, value);
  }
  for (const [name, value] of properties) x.properties.set(name, value);
  for (const [name, value] of variables) x.variables.set(name, value);
  if (trace) x.trace = tracing.tracer?.resume(trace);
  return x;
}
