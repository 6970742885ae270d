// In a `to`, the items of all pages become the body. A page is fetched when a split asks for its items.
import type { Processor, RunningSite } from "caravanserai/camel-core";
import { outageBackoff } from "caravanserai/delivery";
import { flowClock, isOutage } from "caravanserai/internal";
import { Batch } from "caravanserai/values";
import type { PagedEndpoint } from "./options.ts";
import { digestOf, pagesOf, pagingFailure, repeatedPage, type Page, type Position } from "./pages.ts";

/** Some APIs give an empty page now and then. A feed that has no last page gives nothing else once it has caught up. */
const MOST_EMPTY_IN_A_ROW = 100;
const MOST_TRIES = 6;
const LONGEST_WAIT_MS = 120_000;

/** Starting again would repeat the items so far, and meet an API's quota at the same page each time. */
async function patiently(fetch: () => Promise<Page>, signal: AbortSignal): Promise<Page> {
  const backoff = outageBackoff();
  for (let tries = 1; ; tries++) {
    try {
      return await fetch();
    } catch (error) {
      if (!isOutage(error) || error.refusedLogin || tries === MOST_TRIES) throw error;
      const wait = backoff.next(error);
      if (wait > LONGEST_WAIT_MS) throw error;
      await flowClock.sleep(wait, signal);
    }
  }
}

async function* batchesFrom(
  first: Page,
  fetch: (position: Position) => Promise<Page>,
  endpoint: PagedEndpoint,
): AsyncGenerator<Batch> {
  const visited = new Set<Position>();
  // Only the first two pages are compared: that shows whether the API obeys the parameter.
  const firstDigest = first.isLast || first.items.length === 0 ? undefined : digestOf(first.items);
  let page = first;
  let empty = 0;
  yield new Batch(page.items);
  while (!page.isLast) {
    if (visited.has(page.next)) throw repeatedPage(endpoint);
    visited.add(page.next);
    page = await fetch(page.next);
    if (visited.size === 1 && digestOf(page.items) === firstDigest) throw repeatedPage(endpoint);
    empty = page.items.length === 0 ? empty + 1 : 0;
    if (empty > MOST_EMPTY_IN_A_ROW && endpoint.options.pagingMore === undefined)
      throw pagingFailure(
        endpoint,
        `is empty, like the ${MOST_EMPTY_IN_A_ROW} before it`,
        "Say in pagingMore what marks the last page.",
      );
    yield new Batch(page.items);
  }
}

export async function produceItems(endpoint: PagedEndpoint, site: RunningSite): Promise<Processor> {
  const pages = await pagesOf(endpoint, site);
  return async (x) => {
    const { signal } = x;
    const fetch = pages.open(x, signal);
    const fetchLater = (position: Position): Promise<Page> => patiently(() => fetch(position), signal);
    // The first page is fetched here, so that a wrong address or login fails at this step.
    const first = await fetch(pages.start);
    x.headers.delete("Content-Type");
    x.body = { [Symbol.asyncIterator]: () => batchesFrom(first, fetchLater, endpoint) };
  };
}
