// Takes the calls of other processes through this one's routes. Each is a unit of work of its own, which has committed when
// the caller gets its answer.
import { Problem } from "caravanserai";
import { CrashCounts, type Outcome } from "caravanserai/delivery";
import { copyError, Outage, permanent, weigh } from "caravanserai/internal";
import type { DirectEndpoints } from "../components/direct-endpoints.ts";
import type { SedaQueues } from "../components/seda-queue.ts";
import { admit } from "../runtime/admission.ts";
import type { Entrance } from "../runtime/entrance.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after } from "../runtime/flow.ts";
import type { BundlePlace, Visit } from "../runtime/places.ts";
import { inTransaction } from "../runtime/propagation.ts";
import type { Flow } from "../runtime/step-node.ts";
import type { RouteStore } from "../state/store.ts";
import { decodeMessage } from "../state/stored-message.ts";
import { packMessage } from "./plain-data.ts";
import type { Answer, Request, Result } from "./protocol.ts";

/** No bundle has this id. */
const ELSEWHERE = -1;

interface Endpoints {
  readonly direct: DirectEndpoints;
  readonly seda: SedaQueues;
  readonly store: RouteStore;
}

interface Taken {
  readonly x: RouteExchange;
  readonly ended: Promise<Outcome>;
}

/** Stands for the caller's bundle, of which a route asks only whether it is being drained. */
function visitOf(origin: Request["origin"]): Visit | undefined {
  if (origin === "outside") return undefined;
  return { deployment: { paused: origin === "drained route" } as BundlePlace, outer: undefined };
}

/** The caller's transaction may yet roll back, and what is done here could not be undone with it. */
function withoutEffects(flow: Flow, name: string): Flow {
  const refuse = (x: RouteExchange): void => {
    if (x.exception !== undefined || !x.enclosing?.hasParticipants) return;
    const message = `A transaction cannot reach into ${name}, which is in another process and sends or writes in it.`;
    const hint = "Put both bundles in one group of etc/workers.cfg, or give that route PROPAGATION_REQUIRES_NEW.";
    x.fail(permanent(new Problem("WORKER_CANNOT_CROSS", { message, hint })));
  };
  return (x) => inTransaction(x, () => after(flow(x), () => refuse(x)));
}

function failureOf({ status, error }: Outcome, name: string): unknown {
  if (status !== "aborted") return error;
  return new Outage(`The route that consumes ${name}`, "A drain cut off the work.", undefined, {
    trouble: "was stopped",
  });
}

function resultOf(x: RouteExchange, name: string, failure: unknown, held: boolean): Result {
  let error = failure ?? x.exception;
  let message: Buffer | undefined;
  try {
    message = packMessage(x, `The caller of ${name}`);
  } catch (refusal) {
    error ??= refusal;
  }
  const exhausted = x.exhausted && error === x.exception;
  const { stopped, handled } = x;
  const copy = error === undefined ? undefined : copyError(error);
  return { status: "routed", message, error: copy, exhausted, stopped, handled, held };
}

export class Callee {
  readonly #engine: Endpoints;
  readonly #taken = new Map<string, Taken>();
  #crashes: CrashCounts | undefined;

  constructor(engine: Endpoints) {
    this.#engine = engine;
  }

  async take(request: Request): Promise<Answer> {
    const { suspect, name } = request;
    if (suspect === undefined) return this.#run(request);
    const { store } = this.#engine;
    this.#crashes ??= new CrashCounts({ map: store.map("call-crashes/1"), flushed: () => store.flushed() });
    const crashes = this.#crashes;
    const failure = crashes.failureOf(suspect, `its call to ${name}`);
    let answer: Answer = resultOf(decodeMessage(request.message), name, failure, false);
    if (!failure) {
      await crashes.guard(suspect, async () => {
        answer = await this.#run(request);
      });
    }
    crashes.ended(suspect);
    return answer;
  }

  async outcome(id: string): Promise<void> {
    const { x, ended } = this.#taken.get(id)!;
    const failure = failureOf(await ended, x.toEndpoint ?? "it");
    this.#taken.delete(id);
    if (failure !== undefined) throw failure;
  }

  abort(id: string): void {
    this.#taken.get(id)?.x.unit.abort();
  }

  #entranceOf(name: string): { readonly entrance: Entrance; readonly flow: Flow } | undefined {
    const { direct, seda } = this.#engine;
    if (name.startsWith("direct")) {
      const entrance = direct.find(name, ELSEWHERE, "");
      return entrance && { entrance, flow: entrance.enter };
    }
    const queue = seda.find(name, ELSEWHERE);
    const [taker] = queue.takers;
    const flow: Flow = (x) =>
      new Promise((reply) => queue.add({ x, senderId: ELSEWHERE, bytes: weigh(x.body), work: { reply } }));
    return taker && { entrance: taker.inlet, flow };
  }

  async #run({ id, name, message, pattern, origin, redelivers, transacted }: Request): Promise<Answer> {
    const found = this.#entranceOf(name);
    if (!found) return { status: "changing" };
    const { route, deployment } = found.entrance;
    const x = decodeMessage(message);
    x.visit = visitOf(origin);
    if (!deployment.admits(x)) return { status: "changing" };
    if (route.state !== "Started") return { status: deployment.paused ? "changing" : "closed" };
    Object.assign(x, { pattern, route, visit: { deployment, outer: x.visit } });
    // The caller's unit is the one that is counted.
    Object.assign(x.unit, { redelivers, detached: true });
    const flow = transacted && name.startsWith("direct") ? withoutEffects(found.flow, name) : found.flow;
    let settle!: (outcome: Outcome) => void;
    const ended = new Promise<Outcome>((resolve) => {
      settle = resolve;
    });
    this.#taken.set(id, { x, ended });
    await admit(x, route, flow, settle);
    const isHeld = x.unit.holds > 0 && !x.unit.aborted;
    if (isHeld && redelivers) return resultOf(x, name, undefined, true);
    const failure = isHeld ? undefined : failureOf(await ended, name);
    this.#taken.delete(id);
    return resultOf(x, name, failure, false);
  }
}
