import type { OutgoingHttpHeaders } from "node:http";
import { COMPONENT_HEADER, SCHEDULING_HEADER } from "caravanserai/delivery";
import { memoize } from "caravanserai/internal";
import type { Headers } from "caravanserai/routes";
import { isNumeric, toText, wellFormed } from "caravanserai/values";

/**
 * What a header's name makes it. `internal` steers components and `connection` describes one hop, so neither crosses HTTP.
 * `steering` changes what a server does with a request, and belongs to the request that it came with.
 */
export type HeaderKind = "internal" | "connection" | "credential" | "steering" | "content-type" | "plain";

const JMS_STEERING = /^jms(replyto|destination|deliverymode|expiration)$/i;
export const INTERNAL_NAME = new RegExp(
  [COMPONENT_HEADER, SCHEDULING_HEADER, JMS_STEERING].map(({ source }) => source).join("|"),
  "i",
);

const KINDS: readonly (readonly [HeaderKind, RegExp])[] = [
  ["internal", INTERNAL_NAME],
  ["internal", /[^\w!#$%&'*+.^`|~-]|^$/i],
  [
    "connection",
    /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|http2-settings|expect|host|content-length|accept-encoding)$/i,
  ],
  ["content-type", /^content-type$/i],
  ["credential", /authorization|cookie|api[-_]?key|token|secret|passw|session|signature|jwt|^x-auth/i],
  [
    "steering",
    /^(if-.*|range|forwarded|x-forwarded-.*|x-real-ip|x-(http-)?method(-override)?|x-http-method|x-(original|rewrite)-ur[il]|origin|referer)$/i,
  ],
];
const MAX_REMEMBERED_NAMES = 2000;
const UNSENDABLE = /[^\t -~\u0080-\u00ff]/;

export const kindOf: (name: string) => HeaderKind = memoize(
  (name) => KINDS.find(([, pattern]) => pattern.test(name))?.[0] ?? "plain",
  MAX_REMEMBERED_NAMES,
);

/** The values of `Headers.sourceOf`. A header that the route has set has none. */
export const Source = {
  caller: "caller",
  callersCredential: "credential",
  parameter: "parameter",
  path: "path",
  backEnd: "back end",
  /** A credential that the route sent to a back end, or got from one that it does not bridge to. */
  private: "private",
} as const;

interface HttpMessage {
  readonly rawHeaders: readonly string[];
  readonly headers: Readonly<Record<string, unknown>>;
  /** A header that is taken although its kind is not. */
  readonly keeps?: string | undefined;
}

/** Copies a request's or reply's headers into a message. `sourceOf` gives nothing for those to leave out. */
export function takeHeaders(
  message: HttpMessage,
  into: Headers,
  sourceOf: (kind: HeaderKind, lowerCaseName: string) => string | undefined,
): void {
  const { rawHeaders, headers, keeps } = message;
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const name = rawHeaders[index]!;
    const lowerCaseName = name.toLowerCase();
    const kind = lowerCaseName === keeps ? "plain" : kindOf(name);
    const wasUncompressed = lowerCaseName === "content-encoding" && keeps !== lowerCaseName;
    const source = kind === "internal" || wasUncompressed ? undefined : sourceOf(kind, lowerCaseName);
    if (source !== undefined) into.setFrom(source, name, headers[lowerCaseName]);
  }
}

function fieldText(value: unknown): string | undefined {
  if (value instanceof Date) return value.toUTCString();
  if (isNumeric(value) || value instanceof URL) return toText(value);
  if (typeof value !== "string" && typeof value !== "boolean") return undefined;
  const text = String(value);
  if (!UNSENDABLE.test(text)) return text;
  return wellFormed(text)
    .replaceAll(/[^ -\uffff]+|\u007f/g, " ")
    .replaceAll(/[\u0100-\uffff]+/g, (run) => Buffer.from(run).toString("hex").replaceAll(/../g, "%$&"));
}

/** The message's headers that may leave. A line break in a value becomes a space, so text never becomes a further header. */
export function outgoingHeaders(
  headers: Headers,
  leaves: (kind: HeaderKind, source: string | undefined, name: string) => boolean,
): OutgoingHttpHeaders {
  const outgoing: OutgoingHttpHeaders = {};
  for (const [name, value] of headers) {
    const kind = kindOf(name);
    if (
      kind === "internal" ||
      kind === "connection" ||
      kind === "content-type" ||
      !leaves(kind, headers.sourceOf(name), name)
    )
      continue;
    const field = Array.isArray(value) ? value.map(fieldText).filter((item) => item !== undefined) : fieldText(value);
    if (field !== undefined) outgoing[name] = field;
  }
  return outgoing;
}

/** The message's content type as a header value. */
export function contentTypeOf(headers: Headers): string | undefined {
  return fieldText(headers.get("Content-Type"));
}
