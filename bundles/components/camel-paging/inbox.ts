// What a polled API has given and its route has not finished, and where to go on. Both change in one write.
import { stepState, type Inlet, type StepState } from "caravanserai/camel-core";
import { stringifyJson } from "caravanserai/json";
import type { PagedEndpoint } from "./options.ts";
import { digestOf, nameOf, type Page, type Position } from "./pages.ts";

interface Bookmark {
  /** Stands for the options under which the position means something. */
  readonly meaning: string;
  readonly position: Position;
  /** The items that have been taken from the page at that position, which is read again until it gives a way on. */
  readonly taken: readonly string[];
  /** Stands for the items of the page before it. */
  readonly previous: string | undefined;
  /** Numbers the items. */
  readonly count: number;
}

/** Equal items on one page are told apart by counting them. */
function keysOf(items: readonly unknown[]): string[] {
  const counts = new Map<string, number>();
  return items.map(digestOf).map((digest) => {
    counts.set(digest, (counts.get(digest) ?? 0) + 1);
    return digest + counts.get(digest);
  });
}

export class Inbox {
  /** As JSON, by number, oldest first. */
  readonly items: StepState<string>["map"];
  readonly #bookmarks: StepState<Bookmark>;
  #bookmark: Bookmark;

  constructor(endpoint: PagedEndpoint, inlet: Inlet, start: Position) {
    const { paging, pagingParameter } = endpoint.options;
    // A link holds the query, so an edited query would never be sent if the link were kept.
    const meaning = digestOf([
      nameOf(endpoint),
      paging,
      pagingParameter ?? "",
      start ?? "",
      paging === "link" && endpoint.extra,
    ]);
    this.items = stepState<string>(inlet, "paged-items/1").map;
    this.#bookmarks = stepState(inlet, "paged-bookmark/1");
    const stored = this.#bookmarks.map.get("");
    const fresh = { meaning, position: start, taken: [], previous: undefined, count: stored?.count ?? 0 };
    this.#bookmark = stored?.meaning === meaning ? stored : fresh;
    if (stored && stored.meaning !== meaning)
      inlet.log.warn("Route %s reads %s from its start, since its paging has changed", inlet.routeId, nameOf(endpoint));
  }

  get position(): Position {
    return this.#bookmark.position;
  }

  /** Whether the page holds just what the one before it held. */
  repeats({ items }: Page): boolean {
    return items.length > 0 && digestOf(items) === this.#bookmark.previous;
  }

  /** Stores the page's new items. Once this resolves, the API may be told by the next request that they have arrived. */
  async add({ items, next }: Page): Promise<void> {
    const { meaning, position, taken, previous } = this.#bookmark;
    const movesOn = next !== undefined && next !== position;
    const known = new Set(taken);
    const keys = movesOn && known.size === 0 ? [] : keysOf(items);
    const added = items.filter((_item, index) => !known.has(keys[index]!));
    if (added.length === 0 && !movesOn) return;
    let { count } = this.#bookmark;
    for (const item of added) this.items.set(String(++count), stringifyJson(item));
    this.#bookmark = movesOn
      ? { meaning, count, position: next, taken: [], previous: digestOf(items) }
      : { meaning, count, position, taken: keys, previous };
    this.#bookmarks.map.set("", this.#bookmark);
    await this.#bookmarks.flushed();
  }
}
