// The one parked list. Each kind of parked thing stays where its owner stores it, and joins the list as a service.
import { setImmediate as nextTurn } from "node:timers/promises";
import { Problem, serviceKey, type ServiceKey, type Services } from "caravanserai";

const READ_PER_TURN = 100;

type Awaitable<T> = T | Promise<T>;

export interface ParkedItem {
  /** Unique within its kind, without spaces. */
  readonly id: string;
  /** Where its source holds several kinds. */
  readonly kind?: string;
  /** What a person knows it by: a file's name, a message's id, a group's key. */
  readonly name: string;
  /** The queue, folder, table or step that it came from, with secrets masked. */
  readonly origin: string;
  readonly route?: string | undefined;
  readonly cause: string;
  readonly tries?: number | undefined;
  /** Milliseconds since 1970. */
  readonly parkedAt: number;
  /** Where it is kept, if a person can go there. */
  readonly location?: string | undefined;
}

export interface ParkedContent {
  readonly headers?: Readonly<Record<string, unknown>>;
  readonly body?: unknown;
  /** Those that its source gives each exchange, for a replay. They are neither shown nor edited. */
  readonly properties?: Readonly<Record<string, unknown>> | undefined;
  /** Why the body cannot be edited, if only its source knows. */
  readonly fixed?: string | undefined;
}

/** What an operator changed. Each value has the type of the one that it replaces. */
export type Mending = Pick<ParkedContent, "headers" | "body">;

/** It reads what is stored, so it lists while routes are stopped. It is given only ids that it has listed. */
export interface ParkedSource {
  /** One word, such as `file` or `row`. Absent if each item says its own. */
  readonly kind?: string;
  /** What it lists is in this process's memory. Otherwise the sources of its kind in all processes read one store. */
  readonly ofThisProcess?: boolean;
  list(): Awaitable<Iterable<ParkedItem> | AsyncIterable<ParkedItem>>;
  content?(id: string): Awaitable<ParkedContent | undefined>;
  /** Gives them a fresh count of tries, in this order. What cannot be replayed stays, and the error says why. */
  replay(ids: readonly string[]): Awaitable<unknown>;
  discard(ids: readonly string[]): Awaitable<unknown>;
  /** Replays one with these changes. Absent where the thing lives outside the container, as a row does. */
  replayMended?(id: string, mending: Mending): Awaitable<unknown>;
}

export const ParkedSource: ServiceKey<ParkedSource> = serviceKey("serai.ParkedSource");

export interface ParkedElsewhere {
  /** The sources of the whole container, given those of the main process. */
  join(own: readonly ParkedSource[]): Promise<ParkedSource[]>;
}

export const ParkedElsewhere: ServiceKey<ParkedElsewhere> = serviceKey("serai.ParkedElsewhere");

export interface Parked {
  readonly source: ParkedSource;
  readonly kind: string;
  readonly item: ParkedItem;
}

/** Everything that is parked, or all of one kind, read lazily. */
export async function* everyParked(
  services: Pick<Services, "references">,
  kind?: string,
  except: readonly string[] = [],
): AsyncIterable<Parked> {
  const own = services.references(ParkedSource).map(({ service }) => service);
  const [elsewhere] = services.references(ParkedElsewhere);
  let seen = 0;
  for (const source of elsewhere ? await elsewhere.service.join(own) : own) {
    if (kind !== undefined && (source.kind ?? kind) !== kind) continue;
    if (except.includes(source.kind ?? "")) continue;
    for await (const item of await source.list()) {
      // Without a break, no route and no time limit would get a turn while a long list is read.
      if (++seen % READ_PER_TURN === 0) await nextTurn();
      const itsKind = item.kind ?? source.kind ?? "thing";
      if ((kind ?? itsKind) === itsKind && !except.includes(itsKind)) yield { source, kind: itsKind, item };
    }
  }
}

function fullId(kind: string, id: string): string {
  return `${kind}:${id}`;
}

export function idOf({ kind, item }: Parked): string {
  return fullId(kind, item.id);
}

const inHand = new Set<string>();

/** For a source's own commands, which must leave alone what `withParked` is working on. */
export function isInHand(kind: string, id: string): boolean {
  return inHand.has(fullId(kind, id));
}

/** A thing stays listed while a route works on its replay, so a second operator could replay it too. */
export async function withParked(chosen: readonly Parked[], work: () => Awaitable<unknown>): Promise<void> {
  const ids = chosen.map(idOf);
  const taken = ids.find((id) => inHand.has(id));
  if (taken !== undefined) {
    const message = `${taken} is being replayed or discarded already, so nothing was changed.`;
    throw new Problem("PARKED_BUSY", { message, hint: "Wait until that has ended." });
  }
  for (const id of ids) inHand.add(id);
  try {
    await work();
  } finally {
    for (const id of ids) inHand.delete(id);
  }
}

/** Replays or discards them, with one call to each of their sources. */
export function actOnParked(action: "replay" | "discard", chosen: readonly Parked[]): Promise<void> {
  return withParked(chosen, () => callSources(action, chosen));
}

async function callSources(action: "replay" | "discard", chosen: readonly Parked[]): Promise<void> {
  const idsBySource = new Map<ParkedSource, string[]>();
  for (const { source, item } of chosen) {
    const ids = idsBySource.get(source) ?? [];
    ids.push(item.id);
    idsBySource.set(source, ids);
  }
  const failures: unknown[] = [];
  for (const [source, ids] of idsBySource) {
    try {
      await source[action](ids);
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
}

export interface RouteAddress {
  /** For people. A route without an id of its own may have another after a restart. */
  readonly id: string;
  /** The same through redeploys and restarts. */
  readonly address: string;
}

/** A message whose source cannot keep it, such as MQTT's. */
export interface DeadLetter {
  readonly body: Buffer;
  readonly headers: ReadonlyMap<string, unknown>;
  readonly cause: string;
  readonly origin: string;
  /** Where a replay sends it. */
  readonly route: RouteAddress;
}

/** The embedded broker's `ActiveMQ.DLQ`. */
export interface DeadLetterQueue {
  /** Resolves once it is on disk. */
  add(letter: DeadLetter): Promise<void>;
}

export const DeadLetterQueue: ServiceKey<DeadLetterQueue> = serviceKey("serai.DeadLetterQueue");

/** Lets a dead letter that has no queue to go back to be replayed into its route. */
export interface RouteReplay {
  /** Resolves once the route has finished with the message, and rejects if it failed. */
  run(route: RouteAddress, message: ParkedContent): Promise<void>;
}

export const RouteReplay: ServiceKey<RouteReplay> = serviceKey("serai.RouteReplay");
