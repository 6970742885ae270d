import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { go, href } from "../address.ts";
import type { Parked, Queue, RouteRow } from "../data.ts";
import { count, plural } from "../format.ts";
import { useCommand } from "../live.ts";
import { Action, answersOf } from "../parts/action.tsx";
import { Failures } from "../parts/failures.tsx";
import { Card, Empty, Loaded, Page } from "../parts/layout.tsx";
import { ParkedItem } from "../parts/parked-item.tsx";
import { option } from "../server.ts";

export const MOST_PARKED = 1000;
const PAGE_ITEMS = 50;

interface AllProps {
  items: readonly Parked[];
  match: string;
  hindrance: string | undefined;
}

/** They act on what is listed, and not on what is parked meanwhile. Only a list that is cut needs the filter. */
function ActionsOnAll({ items, match, hindrance }: AllProps): VNode {
  const isCut = items.length === MOST_PARKED;
  const words = isCut ? ["--all", ...option("match", match)] : ["--", ...items.map(({ id }) => id)];
  const amount = isCut ? `${count(MOST_PARKED)} or more items` : plural(items.length, "item");
  const what = match ? `${amount} with “${match}”` : amount;
  const suffix = match ? "matching" : "all";
  return (
    <>
      <Action<unknown[]>
        label={`Replay ${suffix}`}
        ask={`Replay ${what}?`}
        command="parked:replay"
        words={words}
        hindrance={hindrance}
        done={(things) => `Replaying ${plural(things.length, "item")}.`}
      >
        <p>Each gets a fresh count of tries.</p>
      </Action>
      <Action<unknown[]>
        label={`Discard ${suffix}`}
        look="danger"
        ask={`Discard ${what}?`}
        command="parked:discard"
        words={words}
        hindrance={hindrance}
        done={(things) => `Discarded ${plural(things.length, "item")}.`}
      >
        <p>This cannot be undone.</p>
      </Action>
    </>
  );
}

function ParkedList({ match }: { match: string }): VNode {
  const [typed, setTyped] = useState(match);
  const [shown, setShown] = useState(PAGE_ITEMS);
  const words = ["parked:list", `--limit=${MOST_PARKED}`, ...option("match", match)];
  const parked = useCommand<Parked[]>(words, { every: match ? 10_000 : 3000 });
  const items = parked.data ?? [];
  const hindrance = typed.trim() === match ? undefined : "Press Filter first, to see what it matches.";
  return (
    <Card>
      <div class="toolbar">
        <form onSubmit={(event) => go("parked", answersOf(event).match!.trim())}>
          <input
            type="search"
            name="match"
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
            aria-label="Filter parked work"
            placeholder="Name, origin, route or cause"
          />
          <button>Filter</button>
        </form>
        {items.length > 0 && (
          <>
            <span class="muted">
              {items.length === MOST_PARKED
                ? `The first ${count(MOST_PARKED)}; filter for others`
                : plural(items.length, "item")}
            </span>
            <div class="actions end">
              <ActionsOnAll items={items} match={match} hindrance={hindrance} />
            </div>
          </>
        )}
      </div>
      <Loaded live={parked} feature="camel-core">
        {() =>
          items.length > 0 ? (
            items.slice(0, shown).map((item) => <ParkedItem key={item.id} item={item} />)
          ) : (
            <Empty icon="good" title={match ? "Nothing parked matches" : "Nothing is parked"}>
              A message, file or row comes here once its tries are used up.
            </Empty>
          )
        }
      </Loaded>
      {items.length > shown && (
        <div class="toolbar foot">
          <button type="button" onClick={() => setShown(shown + PAGE_ITEMS)}>
            Show more ({count(items.length - shown)} left)
          </button>
        </div>
      )}
    </Card>
  );
}

/** They may also hold messages that a client sent there, which are no parked work. */
function DeadLetterQueues(): VNode | null {
  const queues = useCommand<Queue[]>(["activemq:queues", "--long"]).data ?? [];
  const filled = queues.filter(({ takesDeadLetters, depth }) => takesDeadLetters && depth > 0);
  if (filled.length === 0) return null;
  return (
    <Card title="Dead-letter queues">
      <div class="padded">
        {filled.map(({ name, depth }) => (
          <p>
            <a href={href("queues", "queue", name)}>{name}</a> holds {plural(depth, "message")}. Its page selects by
            property, and moves them.
          </p>
        ))}
      </div>
    </Card>
  );
}

export function ParkedPage({ path: [match = ""] }: { path: string[] }): VNode {
  const routes = useCommand<RouteRow[]>(["camel:route-list"], { every: 5000 }).data;
  return (
    <Page title="Parked" about="What every source has given up on, with its cause. Mend the cause, then replay.">
      <ParkedList key={match} match={match} />
      <DeadLetterQueues />
      {routes && (
        <Card title="Latest failures in routes">
          <Failures count={routes.reduce((sum, { failed }) => sum + failed, 0)} />
        </Card>
      )}
    </Page>
  );
}
