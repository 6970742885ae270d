// Finds a message's lines in the history.
import { unescape } from "node:querystring";
import { encodeKeyValue } from "../runtime/journey.ts";
import { linesWith, type HistoryFile } from "./file.ts";

/** One message's way through a route and those that it called. */
export interface Leg {
  /** Milliseconds since 1970. */
  readonly time: number;
  readonly durationMs: number;
  readonly correlationId: string;
  /** It is of one part of a split. */
  readonly part: boolean;
  readonly keys: readonly (readonly [name: string, value: string])[];
  /** `done`, `handled`, `failed`, `outage` or `aborted`. */
  readonly outcome: string;
  readonly cause: string | undefined;
  /** What its source calls the message. */
  readonly name: string | undefined;
  readonly context: string;
  readonly route: string;
  readonly from: string;
  readonly worker: string | undefined;
  readonly sentTo: readonly string[];
}

export interface Legs {
  readonly legs: readonly Leg[];
  /** Older ones were left out. */
  readonly cut: boolean;
  /** The time of the oldest line that is kept. */
  readonly since: number | undefined;
}

const LEAST_FIELDS = 12;
/** Each costs a pass over a file. */
const MOST_WHOLES = 10;

export class Query {
  readonly value: string;
  readonly name: string | undefined;
  readonly #encoded: string;

  constructor(value: string, name: string | undefined) {
    this.value = value;
    this.name = name;
    this.#encoded = encodeKeyValue(value);
  }

  /** What a line must hold to be worth parsing. */
  get needles(): string[] {
    const ofKey = [`=${this.#encoded}\t`, `=${this.#encoded}&`];
    return this.name === undefined ? [...ofKey, `\t${this.value}\t`] : ofKey;
  }

  /** `keys` as a line or a header holds them. */
  isAmong(keys: string): boolean {
    const start = this.name === undefined ? "" : `&${this.name.toLowerCase()}`;
    const lowerNames = keys.replaceAll(/(?:^|&)[^=&]*=/g, (name) => name.toLowerCase());
    return `&${lowerNames}&`.includes(`${start}=${this.#encoded}&`);
  }
}

function parse(fields: readonly string[]): Leg {
  const [time, durationMs, correlationId, part, keys, outcome, cause, name, context, route, from, worker, ...sentTo] =
    fields;
  const pairs = keys === "" ? [] : keys!.split("&").map((pair) => pair.split("="));
  return {
    time: Number(time),
    durationMs: Number(durationMs),
    correlationId: correlationId!,
    part: part !== "",
    keys: pairs.map(([key = "", value = ""]) => [key, unescape(value)]),
    outcome: outcome!,
    cause: cause || undefined,
    name: name || undefined,
    context: context!,
    route: route!,
    from: from!,
    worker: worker || undefined,
    sentTo,
  };
}

/** A line that a crash or a full disk has cut short is passed over. */
function* fieldsWith(content: Buffer, text: string): Iterable<string[]> {
  for (const line of linesWith(content, text)) {
    const fields = line.split("\t");
    if (fields.length >= LEAST_FIELDS && /^\d+$/.test(fields[0]!)) yield fields;
  }
}

function isAskedFor(query: Query, [, , correlationId, , keys, , , name]: readonly string[]): boolean {
  return query.isAmong(keys!) || (query.name === undefined && [correlationId, name].includes(query.value));
}

/** The latest `limit` legs, oldest first. A part brings the leg of its whole along, which decides whether its work stands. */
export async function findLegs(history: HistoryFile, query: Query, limit: number): Promise<Legs> {
  const found = new Map<string, Leg>();
  let since: number | undefined;
  let newer: Buffer | undefined;
  for await (const content of history.files()) {
    const wholes = new Set<string>();
    since = Number.parseInt(content.toString("latin1", 0, 20), 10) || since;
    for (const needle of found.size > limit ? [] : query.needles) {
      let taken = 0;
      for (const fields of fieldsWith(content, needle)) {
        if (!isAskedFor(query, fields)) continue;
        const leg = parse(fields);
        found.set(fields.join("\t"), leg);
        if (leg.part && wholes.size < MOST_WHOLES) wholes.add(leg.correlationId);
        if (++taken > limit) break;
      }
    }
    // A whole ends after its parts, so its line may be in the next file.
    for (const id of wholes) {
      for (const fields of [content, newer ?? Buffer.alloc(0)].flatMap((each) => [...fieldsWith(each, `\t${id}\t\t`)]))
        found.set(fields.join("\t"), parse(fields));
    }
    newer = content;
  }
  // Lines of one millisecond were found newest first.
  const legs = [...found.values()]
    .reverse()
    .sort((one, other) => one.time - other.time || Number(one.part) - Number(other.part));
  return { legs: legs.slice(-limit), cut: legs.length > limit, since };
}
