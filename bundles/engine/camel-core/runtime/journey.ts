// What is remembered of a message that somebody may look for: one line for each unit of work, and never a body.
import { BUSINESS_KEYS, type Outcome } from "caravanserai/delivery";
import { clock, messageOf } from "caravanserai/internal";
import type { HeaderMap } from "./headers.ts";
import type { RoutePlace, StepPlace } from "./places.ts";

export const CORRELATION_KEY = "correlationId";

const MOST_HOPS = 24;
const LONGEST_VALUE = 200;
const LONGEST_KEYS = 1000;
const LONGEST_CAUSE = 300;
const PLAIN_VALUE = /^[\w.~-]*$/;
const SEPARATORS = /[\t\n\r]/g;

/** What a journey reads of its exchange. */
interface Traveller {
  readonly correlationId: string;
  readonly exception: unknown;
  readonly handled: boolean;
  readonly failedAt: StepPlace | undefined;
  property(name: string): unknown;
}

let lastTime = 0;
let lastTimeText = "0\t";

/** Writing out so large a number takes longer than the rest of a line, and a busy route needs the same one many times. */
function textOfTime(ms: number): string {
  if (ms !== lastTime) lastTimeText = [ms, ""].join("\t");
  lastTime = ms;
  return lastTimeText;
}

/** Takes a line piece by piece, since joining the pieces as text would cost more than all the rest. */
export interface Lines {
  add(text: string): void;
  endLine(): void;
}

export function oneLine(text: string): string {
  return text.replaceAll(SEPARATORS, " ");
}

/** An endpoint as a line holds it. Its options may be long, and say nothing of where a message went. */
export function hopTo(uri: string): string {
  return `\t${oneLine(uri.split("?")[0]!.slice(0, LONGEST_VALUE))}`;
}

export function encodeKeyValue(value: string): string {
  const cut = value.length > LONGEST_VALUE ? value.slice(0, LONGEST_VALUE) : value;
  return PLAIN_VALUE.test(cut) ? cut : encodeURIComponent(Buffer.from(cut).toString());
}

/** `keys` with one more `name=value`, unless it has that already. The oldest give way if there are too many. */
export function withKey(keys: string, pair: string): string {
  if (keys === "" || keys === pair) return pair;
  if (`&${keys}&`.includes(`&${pair}&`)) return keys;
  const all = `${keys}&${pair}`;
  return all.length <= LONGEST_KEYS ? all : all.slice(all.indexOf("&", all.length - LONGEST_KEYS) + 1);
}

/** The header may come from any sender to a queue. */
export function keysIn(headers: HeaderMap): string {
  const keys = headers.get(BUSINESS_KEYS);
  return typeof keys === "string" && keys.length <= LONGEST_KEYS && !/\s/.test(keys) ? keys : "";
}

export class Journey {
  readonly traveller: Traveller;
  keys: string;
  readonly #route: RoutePlace;
  readonly #startedAt = clock.now();
  /** The endpoints that it was sent to, each once. */
  #hops = "";
  #hopCount = 0;
  #lastHop: string | undefined;

  constructor(traveller: Traveller, route: RoutePlace, keys: string) {
    this.traveller = traveller;
    this.#route = route;
    this.keys = keys;
  }

  /** `hop` comes from `hopTo`. */
  passes(hop: string): void {
    if (hop === this.#lastHop || this.#hopCount >= MOST_HOPS) return;
    this.#lastHop = hop;
    if (this.#hopCount > 0 && `${this.#hops}\t`.includes(`${hop}\t`)) return;
    this.#hops += hop;
    this.#hopCount++;
  }

  /** `name` is what its source calls the message. `outcome` is absent for a part, which shares that of its whole. */
  writeTo(lines: Lines, outcome: Outcome | undefined, name: string, mask: (text: string) => string): void {
    const { traveller } = this;
    const isWell = (outcome?.status ?? "done") === "done" && traveller.exception === undefined && !traveller.handled;
    const ending = isWell ? "\tdone\t\t" : this.#trouble(outcome, mask);
    lines.add(textOfTime(this.#startedAt));
    lines.add(String(clock.now() - this.#startedAt));
    lines.add("\t");
    lines.add(traveller.correlationId);
    lines.add(outcome ? "\t\t" : "\tpart\t");
    lines.add(this.keys);
    lines.add(ending);
    lines.add(name);
    lines.add(this.#route.inHistory);
    lines.add(this.#hops);
    lines.endLine();
  }

  #trouble(outcome: Outcome | undefined, mask: (text: string) => string): string {
    const { traveller } = this;
    const { exception, failedAt } = traveller;
    const error = outcome?.error ?? exception ?? traveller.property("CamelExceptionCaught");
    const status = outcome?.status ?? (exception === undefined ? "done" : "failed");
    const step = failedAt ? `${failedAt.route.id}/${failedAt.id}: ` : "";
    const cause = error === undefined ? "" : oneLine(step + mask(messageOf(error))).slice(0, LONGEST_CAUSE);
    return `\t${status === "done" ? "handled" : status}\t${cause}\t`;
  }
}

/** Decides which messages are followed, and collects their lines. */
export class Journeys {
  correlationHeaders: readonly string[] = [];
  /** Absent while no history is kept. */
  lines: Lines | undefined;
  mask = (text: string): string => text;

  /** Nothing for a message that nobody could ask about. */
  begin(traveller: Traveller & { readonly headers: HeaderMap }, route: RoutePlace): Journey | undefined {
    const { headers } = traveller;
    let keys = keysIn(headers);
    for (const header of this.correlationHeaders) {
      const id = headers.get(header);
      if (typeof id === "string" && id !== "") keys = withKey(keys, `${CORRELATION_KEY}=${encodeKeyValue(id)}`);
    }
    return keys === "" ? undefined : new Journey(traveller, route, keys);
  }

  end(journey: Journey, outcome: Outcome | undefined, name = ""): void {
    const shown = name === "" ? "" : oneLine(name.slice(0, LONGEST_VALUE));
    if (this.lines) journey.writeTo(this.lines, outcome, shown, this.mask);
  }
}
