import { command, duration, integer, Problem, text, type Command, type Services } from "caravanserai";
import type { CamelAdmin } from "../spi/admin.ts";
import type { HistoryKeeper } from "./keeper.ts";
import { findLegs, Query, type Leg, type Legs } from "./search.ts";
import { locate, type Whereabout, type Whereabouts } from "./whereabouts.ts";

const OUTCOMES: Readonly<Record<string, string>> = {
  handled: "failed, and was handled",
  outage: "met an outage",
  aborted: "was cut off",
};

const NOT_HERE =
  "Now: in no route or queue of this container, and not parked. Open aggregations, topics' subscriptions and outside brokers are not searched.";

function timeOf(ms: number): string {
  return new Date(ms).toISOString();
}

function legLines({ time, durationMs, part, route, from, worker, outcome, cause, name, sentTo }: Leg): string[] {
  const place = [part ? `a part in ${route}` : `${route} from ${from}`, name && `(${name})`, worker && `in ${worker}`];
  return [
    `${timeOf(time)} ${place.filter(Boolean).join(" ")}: ${OUTCOMES[outcome] ?? outcome} after ${durationMs} ms`,
    ...sentTo.map((uri) => `  to ${uri}`),
    ...(cause ? [`  ${cause}`] : []),
  ];
}

function nowLine({ state, place, since, id, cause }: Whereabout): string {
  const details = [since && `since ${timeOf(since)}`, id && `as ${id}`].filter(Boolean).join(", ");
  return `Now: ${state} in ${place}${details && `, ${details}`}${cause ? `: ${cause}` : ""}`;
}

function render({ legs, cut, since, now, unfinished }: Legs & Whereabouts, value: string): string {
  const kept = since === undefined ? "The history is empty." : `The history begins at ${timeOf(since)}.`;
  const nothing = `Nothing is known of "${value}". ${kept} A message is followed if it has a correlation id, or a businessKey step gives it a key. With --key, queued messages are also found by a property.`;
  const notHere = legs.length > 0 ? NOT_HERE : nothing;
  return [
    ...(cut ? ["(Older ones are left out; --limit shows more.)"] : []),
    ...legs.flatMap(legLines),
    ...now.map(nowLine),
    ...(now.length + unfinished.length === 0 ? [notHere] : []),
    ...(unfinished.length > 0 ? [`Not searched to the end: ${unfinished.join(", ")}. --for gives it longer.`] : []),
  ].join("\n");
}

export function findCommand(services: Services, admin: CamelAdmin, keeper: HistoryKeeper): Command {
  return command({
    name: "message:find",
    summary: "Shows a message's journey through routes, queues and workers, and where it is now.",
    role: "operator",
    arguments: {
      value: text({ doc: "A business key's value, a correlation id, or a file's or message's name.", required: true }),
    },
    options: {
      key: text({ doc: "Only as the value of this key, such as orderId.", short: "k" }),
      limit: integer({
        doc: "The latest so many passages through a route.",
        short: "n",
        min: 1,
        max: 10_000,
        default: 100,
      }),
      for: duration({ doc: "How long to search the queues and the parked list.", default: "2s" }),
    },
    async run({ value, key, limit, for: patience }, call) {
      if (!/\S/.test(value)) throw new Problem("OPTION_INVALID", { message: "Give a value to look for." });
      const query = new Query(value.trim(), key);
      keeper.flushEverywhere();
      await admin.refresh("exchanges");
      const history = await findLegs(keeper.file, query, limit);
      const signal = AbortSignal.any([call.signal, AbortSignal.timeout(patience)]);
      const { correlationHeaders } = keeper;
      const failed = history.legs.filter(({ outcome, name }) => outcome !== "done" && name !== undefined);
      const failedNames = new Set(failed.map(({ name }) => name));
      return {
        ...history,
        ...(await locate(services, admin, { query, legs: history.legs, failedNames, correlationHeaders, signal })),
      };
    },
    render: (found, { value }) => render(found, value),
  });
}
