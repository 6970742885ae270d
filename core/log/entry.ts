// Turns the arguments of a call to a logger into the text of an entry.
import { createRequire } from "node:module";
import { format } from "node:util";
import type { pino as Pino } from "pino";
import { isProblem, type LogEntry } from "../api/index.ts";
import { explain, isSecretKey, MASK, messageOf } from "../internal/index.ts";
import { stackOf } from "../loader/stacks.ts";
import type { Masker } from "./masker.ts";

export type EntryText = Pick<LogEntry, "message" | "stack" | "fields">;

const MAX_LENGTH = 65_536;
/** Text is masked this far past the cut, so that a secret which straddles it is still recognised. */
const MASKED_BEYOND = 8192;

/** Most calls only put texts and numbers into a text. They need not load pino, nor pass through JSON. */
function plainlyFormatted([template, ...values]: readonly unknown[]): string | undefined {
  if (typeof template !== "string") return undefined;
  const marks = template.match(/%.?/gs) ?? [];
  const fits = (value: unknown, index: number): boolean =>
    typeof value === "string" ? marks[index] === "%s" : Number.isSafeInteger(value) && /%[sd]/.test(marks[index]!);
  return marks.length === values.length && values.every(fits) ? format(template, ...values) : undefined;
}

export class EntryReader {
  readonly #masker: Masker;
  #pino: ReturnType<typeof Pino> | undefined;
  #serialised = "";

  constructor(masker: Masker) {
    this.#masker = masker;
  }

  /** Never throws: it is how errors are reported, also when files cannot be opened or a value cannot be read. */
  read(call: readonly unknown[]): EntryText {
    try {
      return this.#read(call);
    } catch {
      return { message: this.#safe(call.map(plainly).join(" ")) };
    }
  }

  #read(call: readonly unknown[]): EntryText {
    const [first, second] = call;
    if (call.length === 1 && typeof first === "string") return { message: this.#safe(first) };
    const plain = plainlyFormatted(call);
    if (plain !== undefined) return { message: this.#safe(plain) };
    // pino would drop the error in `log.error("It failed", error)`.
    const errorLast = call.length === 2 && typeof first === "string" && !first.includes("%") && second instanceof Error;
    if (errorLast) return this.#read([second, first]);
    const error = first instanceof Error ? first : (first as { err?: unknown } | undefined)?.err;
    const { msg, fields } = this.#format(call);
    const stated = error === undefined || msg !== messageOf(error) ? String(msg ?? "") : "";
    // A text that ends by quoting the problem would say it twice.
    const quotes = isProblem(error) && stated.endsWith(`: ${error.message}`);
    const lead = quotes ? stated.slice(0, -error.message.length - 2) : stated;
    const needsError = isProblem(error) || (error !== undefined && !stated);
    const message = needsError ? [lead, explain(error)].filter(Boolean).join(": ") : stated;
    const traced = isProblem(error) ? error.cause : error;
    const stack = traced === undefined ? undefined : this.#safe(stackOf(traced));
    return { message: this.#safe(message), stack, fields };
  }

  #format(call: readonly unknown[]): { msg: unknown; fields: LogEntry["fields"] } {
    const keep = (line: string): void => {
      this.#serialised = line;
    };
    this.#pino ??= (createRequire(import.meta.url)("pino") as typeof Pino)(
      {
        base: null,
        timestamp: false,
        formatters: { level: () => ({ pinoLevel: 0 }) },
        serializers: { err: () => undefined },
      },
      { write: keep },
    );
    this.#pino.info(...(call as [object, string]));
    const hide = (key: string, value: unknown): unknown => {
      if (key === "msg") return value;
      if (typeof value === "number") return isSecretKey(key) ? MASK : value;
      if (typeof value !== "string") return value;
      return isSecretKey(key) ? this.#masker.maskValue(value, true) : this.#safe(value);
    };
    const isLong = this.#serialised.length > MAX_LENGTH;
    const { msg, pinoLevel: _, ...fields } = JSON.parse(this.#serialised, hide) as Record<string, unknown>;
    this.#serialised = "";
    if (Object.keys(fields).length === 0) return { msg, fields: undefined };
    const written = isLong ? JSON.stringify(fields) : "";
    return { msg, fields: written.length > MAX_LENGTH ? { cut: this.#safe(written) } : fields };
  }

  #safe(text: string): string {
    if (text.length <= MAX_LENGTH) return this.#masker.mask(text);
    const start = this.#masker.mask(text.slice(0, MAX_LENGTH + MASKED_BEYOND)).slice(0, MAX_LENGTH);
    // A copy, since a slice would keep the whole text in memory.
    return `${Buffer.from(start).toString()}… (${text.length} characters)`;
  }
}

function plainly(value: unknown): string {
  try {
    return explain(value);
  } catch {
    return "(a value that cannot be shown)";
  }
}
