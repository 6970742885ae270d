import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { go, href } from "../address.ts";
import { milliseconds, moment } from "../format.ts";
import { useReading } from "../live.ts";
import { answersOf } from "../parts/action.tsx";
import { Card, Empty, Loaded, Page, State } from "../parts/layout.tsx";
import { option } from "../server.ts";
import { useRefusal } from "../session.ts";

interface Leg {
  time: number;
  durationMs: number;
  part: boolean;
  keys: [name: string, value: string][];
  outcome: string;
  cause?: string;
  name?: string;
  context: string;
  route: string;
  from: string;
  worker?: string;
  sentTo: string[];
}

interface Whereabout {
  state: string;
  place: string;
  since?: number;
  id?: string;
  cause?: string;
}

interface Found {
  legs: Leg[];
  cut: boolean;
  since?: number;
  now: Whereabout[];
  unfinished: string[];
}

/** Long queues take seconds to search, and the journey need not wait for them. */
const FIRST_LOOK = "--for=20ms";

const OUTCOMES: Readonly<Record<string, string>> = {
  done: "Completed",
  handled: "Failure handled",
  aborted: "Cut off",
};

function linkOf({ state, place, id = "" }: Whereabout): string | undefined {
  if (state === "parked") return href("parked", id);
  return place.startsWith("queue://") ? href("queues", "queue", place.slice("queue://".length)) : undefined;
}

function Now({ found: { now, unfinished }, searching }: { found: Found; searching: boolean }): VNode {
  return (
    <Card title="Where it is now">
      <ul class="concerns">
        {now.map((one) => (
          <li>
            <State is={one.state} />
            <a href={linkOf(one)}>{one.place}</a>
            <div>
              {one.since !== undefined && <p class="muted">Since {moment(one.since)}</p>}
              {one.cause && <p>{one.cause}</p>}
            </div>
          </li>
        ))}
      </ul>
      {now.length + unfinished.length === 0 && (
        <p class="padded muted">
          It is in no route or queue of this container, and it is not parked. Open aggregations, topics’ subscriptions
          and outside brokers are not searched.
        </p>
      )}
      {unfinished.length > 0 && (
        <p class={`padded ${searching ? "muted" : "warn"}`} role="status">
          {searching ? "Still searching" : "Too large to search to the end"}: {unfinished.join(", ")}.
        </p>
      )}
    </Card>
  );
}

function LegView({ leg }: { leg: Leg }): VNode {
  const { time, durationMs, part, keys, outcome, cause, name, context, route, from, worker, sentTo } = leg;
  const facts = [
    `${moment(time)}.${String(time % 1000).padStart(3, "0")}`,
    durationMs === 0 ? "under 1 ms" : milliseconds(durationMs),
    worker && `in ${worker}`,
    ...keys.map((key) => key.join(" ")),
  ];
  return (
    <li>
      <State is={OUTCOMES[outcome] ?? outcome} />
      <a href={href("routes", context, route)}>{route}</a>
      <div>
        <p class="muted">{facts.filter(Boolean).join(" · ")}</p>
        <p>
          {part ? (
            "One part of a split"
          ) : (
            <>
              From <code>{from}</code>
            </>
          )}{" "}
          {name && `(${name})`}
        </p>
        {sentTo.map((uri) => (
          <p>
            To <code>{uri}</code>
          </p>
        ))}
        {cause && <p class="bad">{cause}</p>}
      </div>
    </li>
  );
}

function Result({ found, value, searching }: { found: Found; value: string; searching: boolean }): VNode {
  const kept = found.since === undefined ? "The history is empty." : `The history begins at ${moment(found.since)}.`;
  if (found.legs.length + found.now.length + found.unfinished.length === 0)
    return (
      <Card>
        <Empty icon="find" title={`Nothing is known of “${value}”`}>
          {kept} A message is followed if it has a correlation id, or a <code>businessKey</code> step gives it a key.
        </Empty>
      </Card>
    );
  return (
    <>
      <Now found={found} searching={searching} />
      <Card
        title="Journey"
        actions={
          <span class="muted">{found.cut ? `The latest ${found.legs.length}; older ones are left out.` : kept}</span>
        }
      >
        <ol class="concerns">
          {found.legs.map((leg) => (
            <LegView leg={leg} />
          ))}
        </ol>
        {found.legs.length === 0 && <p class="padded muted">No route has finished with it.</p>}
      </Card>
    </>
  );
}

export function Find({ path: [value = "", key = ""] }: { path: string[] }): VNode {
  const [searches, setSearches] = useState(0);
  const refusal = useRefusal("message:find");
  const wanted = [...option("key", key), "--", value];
  const first = useReading<Found>(value && !refusal ? ["message:find", FIRST_LOOK, ...wanted] : undefined, searches);
  const isCut = (first.data?.unfinished.length ?? 0) > 0;
  const thorough = useReading<Found>(isCut ? ["message:find", ...wanted] : undefined, searches);
  const searching = isCut && !thorough.data && !thorough.problem;
  const found = isCut && !searching ? thorough : first;
  const search = (event: Event): void => {
    const asked = answersOf(event);
    if (asked.value!.trim() === value && asked.key!.trim() === key) setSearches(searches + 1);
    go("find", asked.value!.trim(), asked.key!.trim());
  };
  return (
    <Page title="Find a message" about="By a business key, a correlation id or a file’s name.">
      <Card>
        <form class="toolbar finder" key={`${value} ${key}`} onSubmit={search}>
          <input
            type="search"
            name="value"
            aria-label="Value"
            placeholder="Value, such as 4711"
            defaultValue={value}
            required
          />
          <input name="key" aria-label="Key" placeholder="Any key" defaultValue={key} />
          <button class="primary" disabled={refusal !== undefined}>
            Find
          </button>
          {refusal && <span class="muted">{refusal}.</span>}
        </form>
      </Card>
      {value && !refusal && (
        <Loaded live={found} feature="camel-core">
          {(data) => <Result found={data} value={value} searching={searching} />}
        </Loaded>
      )}
    </Page>
  );
}
