// A parsed body takes many times the memory of its text, so it is counted against the budget once more.
import { budget, Outage } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";

/** The budget leaves this many bytes of heap for each byte that it counts. */
const HEAP_PER_COUNTED_BYTE = 4;
/** Less is not worth counting. */
const SMALL_BYTES = 32 * 1024;
/** A tree takes up to thirty times the memory of its text. */
export const XML_WEIGHT = 6;
/** What V8 takes for the object, the list and the further value that each of these characters begins. */
const JSON_HEAP_BYTES: Readonly<Record<string, number>> = { "{": 56, "[": 48, ",": 12 };
/** So many stretches of a JSON text, each so long, stand for the whole. */
const SAMPLES = 32;

export interface ParsedSize {
  /** Starts a message, as in "The XML". */
  readonly subject: string;
  readonly bytes: number;
  /** How many times its bytes count once it is parsed. */
  readonly weight: number;
}

interface Holding {
  bytes: number;
}

const account = budget.account("parsed");
/** A unit of work holds the largest body that it has parsed, until it ends. */
const holdings = new WeakMap<object, Holding>();
/** For a body that is parsed outside a route, where no unit of work ends. */
const collected = new FinalizationRegistry(release);

function release(holding: Holding): void {
  account.release(holding.bytes);
  holding.bytes = 0;
}

function hold({ unit }: Exchange, more: number): void {
  account.charge(more);
  const earlier = holdings.get(unit);
  if (earlier) {
    earlier.bytes += more;
    return;
  }
  const holding = { bytes: more };
  holdings.set(unit, holding);
  collected.register(unit, holding, holding);
  unit.afterwards(() => {
    collected.unregister(holding);
    holdings.delete(unit);
    release(holding);
  });
}

/** A list of small objects grows twentyfold, and one long string not at all. */
export function sizeOfJson(text: string): ParsedSize {
  const size = { subject: "The JSON", bytes: text.length, weight: 0 };
  if (text.length < SMALL_BYTES / 2) return size;
  const stride = Math.floor(text.length / SAMPLES);
  let heapBytes = 0;
  for (let start = 0; start < stride * SAMPLES; start += stride) {
    for (let at = start; at < start + SAMPLES; at++) heapBytes += 1 + (JSON_HEAP_BYTES[text[at]!] ?? 0);
  }
  return { ...size, weight: Number((heapBytes / SAMPLES ** 2 / HEAP_PER_COUNTED_BYTE).toFixed(1)) };
}

/** Refuses for good a body that can never fit, and as an outage one that does not fit beside those parsed for others. */
export function parseWithinBudget<T>(x: Exchange, { subject, bytes, weight }: ParsedSize, parse: () => T): T {
  const counted = Math.ceil(bytes * weight);
  if (counted < SMALL_BYTES) return parse();
  budget.checkWhole(bytes, subject, weight);
  const more = counted - (holdings.get(x.unit)?.bytes ?? 0);
  if (more <= 0) return parse();
  if (account.held + more > budget.limit) {
    const cause = new Error("the bodies that are parsed for other messages fill it");
    const roomAgain = (): Promise<void> =>
      account.held + counted > budget.limit ? Promise.reject(cause) : Promise.resolve();
    throw new Outage("memoryBudget", cause, roomAgain, { trouble: "is used up" });
  }
  const value = parse();
  hold(x, more);
  return value;
}
