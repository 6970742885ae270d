// The parked list is one for the container. The main process lists what is stored, and asks its workers for what only they
// know: the groups in their memory, which of their routes run, and the servers that they are connected to.
import type { BundleContext } from "caravanserai";
import { Crossing, type Connection } from "caravanserai/internal";
import { ParkedSource, ParkedElsewhere, type Mending, type ParkedContent, type ParkedItem } from "./parked.ts";

const TOPIC = "parked";

type Action = "replay" | "discard";
type Description = Pick<ParkedSource, "kind" | "ofThisProcess"> & { readonly mends: boolean };

/** A source is named by its place among those that `sources` gives. */
interface WorkerSources {
  sources(): Description[];
  list(source: number): Promise<ParkedItem[]>;
  content(source: number, id: string): Promise<ParkedContent | undefined>;
  act(source: number, action: Action, ids: readonly string[]): Promise<void>;
  replayMended(source: number, id: string, mending: Mending): Promise<void>;
}

async function itemsOf(source: ParkedSource): Promise<ParkedItem[]> {
  const items: ParkedItem[] = [];
  for await (const item of await source.list()) items.push(item);
  return items;
}

async function idsOf(source: ParkedSource): Promise<Set<string>> {
  return new Set((await itemsOf(source)).map(({ id }) => id));
}

export function offerParked(ctx: BundleContext): void {
  const all = (): ParkedSource[] => ctx.services.references(ParkedSource).map(({ service }) => service);
  const connection = ctx.services.get(Crossing)!.connect(TOPIC, {
    sources: () =>
      all().map((source) => ({
        kind: source.kind,
        ofThisProcess: source.ofThisProcess,
        mends: source.replayMended !== undefined,
      })),
    list: (source) => itemsOf(all()[source]!),
    content: async (source, id) => all()[source]!.content?.(id),
    act: async (source, action, ids) => {
      await all()[source]![action](ids);
    },
    replayMended: async (source, id, mending) => {
      await all()[source]!.replayMended!(id, mending);
    },
  } satisfies WorkerSources);
  ctx.scope.own("parked list", () => connection.close());
}

async function sourcesOf(worker: Connection<WorkerSources>): Promise<ParkedSource[]> {
  // A worker that dies meanwhile has nothing to add.
  const unlessGone = (error: unknown): never[] => {
    if (worker.closed) return [];
    throw error;
  };
  const described = await worker.call("sources").catch(unlessGone);
  return described.map(({ mends, ...description }, index) => ({
    ...description,
    list: () => worker.call("list", index).catch(unlessGone),
    content: (id) => worker.call("content", index, id),
    replay: (ids) => worker.call("act", index, "replay", ids),
    discard: (ids) => worker.call("act", index, "discard", ids),
    replayMended: mends ? (id, mending) => worker.call("replayMended", index, id, mending) : undefined,
  }));
}

/** They read the same store. A thing is parked if each says so, and whichever can act on it does. */
function together(own: ParkedSource, twins: readonly ParkedSource[]): ParkedSource {
  async function act(
    ids: readonly string[],
    action: (source: ParkedSource, left: readonly string[]) => unknown,
  ): Promise<void> {
    let left = ids;
    const failures: unknown[] = [];
    for (const source of [own, ...twins]) {
      try {
        await action(source, left);
        return;
      } catch (error) {
        failures.push(error);
      }
      const listed = await idsOf(own);
      left = left.filter((id) => listed.has(id));
    }
    throw failures[0];
  }
  return {
    kind: own.kind,
    async *list() {
      const others = await Promise.all(twins.map(idsOf));
      for await (const item of await own.list()) if (others.every((ids) => ids.has(item.id))) yield item;
    },
    content: (id) => own.content?.(id),
    replay: (ids) => act(ids, (source, left) => source.replay(left)),
    discard: (ids) => act(ids, (source, left) => source.discard(left)),
    replayMended:
      own.replayMended &&
      ((id, mending) => act([id], (source, left) => left.length > 0 && source.replayMended!(id, mending))),
  };
}

function merge(own: readonly ParkedSource[], remote: readonly ParkedSource[]): ParkedSource[] {
  const isTwin = (source: ParkedSource, other: ParkedSource): boolean =>
    source.kind !== undefined && source.kind === other.kind && !source.ofThisProcess;
  const merged = own.map((source) => {
    const twins = remote.filter((other) => isTwin(source, other));
    return twins.length > 0 ? together(source, twins) : source;
  });
  return [...merged, ...remote.filter((other) => !own.some((source) => isTwin(source, other)))];
}

export function gatherParked(ctx: BundleContext): void {
  const workers = new Set<Connection<WorkerSources>>();
  const stop = ctx.services.get(Crossing)?.serve<WorkerSources>(TOPIC, (connection) => {
    workers.add(connection);
    connection.onClose(() => workers.delete(connection));
    return {};
  });
  if (stop) ctx.scope.own("parked lists of workers", stop);
  ctx.services.register(ParkedElsewhere, {
    join: async (own) => merge(own, (await Promise.all([...workers].map(sourcesOf))).flat()),
  });
}
