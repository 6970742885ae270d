// The main process's half: it reads and writes the journal for its workers.
import type { Logger } from "caravanserai";
import { copyError, type Connection } from "caravanserai/internal";
import type { Journal, Store } from "../api.ts";
import { keyOf, type StoredMap } from "../maps.ts";
import type { Lanes, OpenLane, Operation } from "./lanes.ts";
import type { Cursor, JournalNews, JournalReads, JournalWrites, Page } from "./protocol.ts";

const PAGE_ITEMS = 500;
const PAGE_BYTES = 1 << 20;

type LaneMethods = Record<string, (...values: unknown[]) => unknown>;

export class LaneTable implements Lanes {
  readonly #lanes = new Map<number, LaneMethods>();
  #lastId = 0;

  open(methods: object): OpenLane {
    const id = ++this.#lastId;
    this.#lanes.set(id, methods as LaneMethods);
    return { id, close: () => this.#lanes.delete(id) };
  }

  apply([lane, method, ...values]: Operation): void {
    const methods = this.#lanes.get(lane);
    if (!methods) throw new Error(`The bundle that was to take "${method}" has stopped.`);
    methods[method]!(...values);
  }
}

function pageOf(map: StoredMap<unknown>, cursor: Cursor | undefined, keysOnly: boolean): Page {
  const { after, end } = cursor ?? { after: 0, end: map.end };
  const items: (string | Buffer)[] = [];
  let bytes = 0;
  for (const [id, record] of map.records(after, end)) {
    items.push(keysOnly ? keyOf(record) : Buffer.from(record));
    bytes += record.length;
    if (items.length === PAGE_ITEMS || bytes > PAGE_BYTES) return { items, next: { after: id, end } };
  }
  return { items, next: undefined };
}

export function hostJournal(
  connection: Connection<JournalNews>,
  journal: Journal,
  lanes: LaneTable,
  log: Logger,
): JournalReads {
  const stores: Store[] = [];
  const maps: StoredMap<unknown>[] = [];
  let fenced = false;

  const lane = lanes.open({
    set: (map, key, record) => maps[map]!.setRecord(key, record),
    delete: (map, key) => maps[map]!.delete(key),
    clear: (map) => maps[map]!.clear(),
    flush: (store) => stores[store]!.flush((error) => connection.notify("flushed", store, error && copyError(error))),
  } satisfies JournalWrites);
  connection.onClose(() => lane.close());

  function apply(batch: readonly Operation[]): void {
    if (fenced) return;
    try {
      for (const operation of batch) lanes.apply(operation);
    } catch (error) {
      fenced = true;
      const { group, index } = connection.worker;
      log.error(
        error,
        "A write of worker %d of %s was refused, so it is replaced and its work done again",
        index,
        group,
      );
      connection.notify("fenced");
    }
  }

  return {
    lane: () => lane.id,
    apply,
    openStore: (name) => stores.push(name === undefined ? journal.shared() : journal.open(name)) - 1,
    openMap: (store, name) => maps.push(stores[store]!.map(name) as StoredMap<unknown>) - 1,
    has: (map, key) => maps[map]!.has(key),
    record: (map, key) => maps[map]!.record(key),
    sizeWithout: (map, keys) => maps[map]!.size - keys.filter((key) => maps[map]!.has(key)).length,
    page: (map, cursor, keysOnly) => pageOf(maps[map]!, cursor, keysOnly),
    shortage: (store, bytes) => (stores[store]!.hasRoom(bytes) ? undefined : stores[store]!.shortage),
    sizes(store) {
      const { liveBytes, mapBytes, diskBytes } = stores[store]!;
      return { liveBytes, mapBytes, diskBytes };
    },
  };
}
