// Calls a route in another process, and waits for it.
import { createHash, randomUUID } from "node:crypto";
import { clock, forgetOldest, Outage, reviveError } from "caravanserai/internal";
import { javaError } from "caravanserai/values";
import { isBeingDrained } from "../runtime/awaited-replies.ts";
import { RouteExchange } from "../runtime/exchange.ts";
import { decodeMessage, encodeMessage } from "../state/stored-message.ts";
import type { Neighbours } from "./neighbours.ts";
import { packMessage } from "./plain-data.ts";
import type { Answer, Request, Result } from "./protocol.ts";

/** A call that was turned away is made again this soon. Each time it says anew whether a drain waits for it. */
const AGAIN_MS = 20;
const MOST_SUSPECTS = 10_000;

/** The same in each try of its message. Headers may differ, as those that count the tries do. */
function suspectKey(x: RouteExchange, name: string): string {
  const hash = createHash("sha256").update(`${name}\n${x.unit.root.identity?.key ?? ""}\n`);
  return hash.update(encodeMessage(new RouteExchange(x.body))).digest("base64");
}

function originOf(x: RouteExchange): Request["origin"] {
  if (x.visit === undefined) return "outside";
  return isBeingDrained(x) ? "drained route" : "route";
}

function adopt(x: RouteExchange, { message, error, exhausted, stopped, handled }: Result): void {
  const result = message ? decodeMessage(message) : x.copy();
  // The called route has had its error handler's tries, as after a call within one process.
  Object.assign(result, { exception: error && reviveError(error), exhausted, stopped, handled });
  x.adopt(result);
}

export class Caller {
  readonly #neighbours: Neighbours;
  /** The calls that were under way when a worker died. */
  readonly #suspects = new Set<string>();
  #prefix: string | undefined;
  #made = 0;

  constructor(neighbours: Neighbours) {
    this.#neighbours = neighbours;
  }

  /** Unless it gives `routed`, nothing has happened, and a moment has passed. */
  async call(x: RouteExchange, name: string): Promise<"routed" | "changing" | "closed"> {
    const bundles = new Set(this.#neighbours.offersOf(name).map(({ bundle }) => bundle));
    if (bundles.size > 1 && name.startsWith("direct")) {
      const message = `${name} is consumed in several bundles: ${[...bundles].join(", ")}.`;
      throw javaError("DirectConsumerNotAvailableException", message);
    }
    // The called route can act outside the journal.
    await x.flushed();
    const request = this.#requestOf(x, name);
    const answer = await this.#ask(x, request);
    if (answer.status === "died") {
      if (x.unit.redelivers) this.#suspects.add(request.suspect ?? suspectKey(x, name));
      forgetOldest(this.#suspects, MOST_SUSPECTS);
      throw workerOutage(name);
    }
    if (answer.status !== "routed") {
      await clock.sleep(AGAIN_MS, x.signal);
      return answer.status;
    }
    if (request.suspect !== undefined) this.#suspects.delete(request.suspect);
    if (answer.held) this.#holdFor(x, request.id);
    x.unit.throwIfAborted();
    adopt(x, answer);
    return "routed";
  }

  #requestOf(x: RouteExchange, name: string): Request {
    const message = packMessage(x, name);
    const key = this.#suspects.size > 0 ? suspectKey(x, name) : "";
    this.#prefix ??= randomUUID();
    x.unit.throwIfAborted();
    x.unit.acted = true;
    return {
      id: `${this.#prefix}:${++this.#made}`,
      name,
      message,
      pattern: x.pattern,
      origin: originOf(x),
      redelivers: x.unit.redelivers,
      transacted: x.sendScope !== undefined,
      suspect: this.#suspects.has(key) ? key : undefined,
    };
  }

  async #ask(x: RouteExchange, request: Request): Promise<Answer> {
    const line = this.#neighbours.line!;
    const answering = line.call("call", request);
    const stopListening = x.unit.onAbort(() => line.notify("abort", request.id));
    return answering.finally(stopListening);
  }

  /** The source stays unsettled for as long as a step over there holds a part of its work. */
  #holdFor({ unit }: RouteExchange, id: string): void {
    const line = this.#neighbours.line!;
    const release = unit.hold();
    const stopListening = unit.onAbort(() => line.notify("abort", id));
    void line
      .call("outcome", id)
      .then(() => release(), release)
      .finally(stopListening);
  }
}

export function workerOutage(name: string): Outage {
  return new Outage(`The route that consumes ${name}`, "Its worker has died, and is being replaced.");
}
