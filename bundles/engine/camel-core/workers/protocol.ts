// What the route engines of a container say to each other. Each talks only to the hub, which is in the main process.
import type { ParkedContent, RouteAddress } from "caravanserai/delivery";
import type { ErrorCopy } from "caravanserai/internal";

export const TOPIC = "routes";

/** An in-memory endpoint that a bundle consumes. */
export interface Offer {
  readonly name: string;
  readonly bundle: string;
  /** Its worker has died, and has not been replaced yet. */
  readonly down?: boolean;
}

/** The `direct:` and `seda:` endpoints of a bundle. Its routes never reach another process by them. */
export interface Bonds {
  readonly serves: readonly string[];
  readonly calls: readonly string[];
}

export interface BrokenBond {
  readonly name: string;
  readonly caller: string;
  readonly consumer: string;
}

export type News =
  /** What other groups, or the main process, consume. */
  | { readonly kind: "offers"; readonly offers: readonly Offer[] }
  /** Where work that is being drained in other processes waits for replies. */
  | { readonly kind: "awaited"; readonly addresses: readonly string[] }
  /** A stored message waits for a taker. Without an id, any may. */
  | { readonly kind: "hand-over"; readonly queue: string; readonly id?: number }
  /** Another process has taken over an `aggregate`, so what is remembered of its groups is out of date. */
  | { readonly kind: "groups"; readonly name: string }
  /** A worker has gone, and what it had claimed is free. */
  | { readonly kind: "left"; readonly died: boolean };

export interface Request {
  /** Unique in the container. */
  readonly id: string;
  readonly name: string;
  readonly message: Buffer;
  readonly pattern: "InOnly" | "InOut";
  /** Whether a drain waits for it, or it comes from no route at all. */
  readonly origin: "route" | "drained route" | "outside";
  readonly redelivers: boolean;
  readonly transacted: boolean;
  /** Names a call that was under way when a worker died. */
  readonly suspect: string | undefined;
}

export interface Result {
  readonly status: "routed";
  /** Absent if it cannot cross, which `error` then says. */
  readonly message: Buffer | undefined;
  readonly error: ErrorCopy | undefined;
  readonly exhausted: boolean;
  readonly stopped: boolean;
  readonly handled: boolean;
  /** A step still holds a part of the work. `outcome` tells how that ends. */
  readonly held: boolean;
}

/** `changing`: its bundle is being changed. `closed`: no running route consumes it. `died`: while it had the call. */
export type Answer = Result | { readonly status: "changing" | "closed" | "died" };

export interface HubCalls {
  lane(): number;
  /** The main process numbers the routes that have no id, so that each has one name in all workers. */
  numberedRouteId(identity: string): string;
  /** False if another process has it. A process may have it several times. */
  claim(key: string): boolean;
  whenFree(key: string): Promise<void>;
  /** The first of so many ids that no other process will use. */
  reserveIds(least: number, count: number): number;
  declare(bundle: string, bonds: Bonds): BrokenBond | undefined;
  offer(offers: readonly Offer[]): void;
  awaitReplies(addresses: readonly string[]): void;
  call(request: Request): Promise<Answer>;
  outcome(id: string): Promise<void>;
  abort(id: string): void;
}

/** They take effect with the writes to the journal beside them. */
export interface HubWrites {
  /** Claims what no other process can know of yet. */
  hold(key: string): void;
  release(key: string): void;
  announce(news: News): void;
}

export interface EngineCalls {
  hear(news: News): void;
  take(request: Request): Promise<Answer>;
  outcome(id: string): Promise<void>;
  abort(id: string): void;
  /** False if the route does not run there. */
  replay(route: RouteAddress, message: ParkedContent): Promise<boolean>;
}
