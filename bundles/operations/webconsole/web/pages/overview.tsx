import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { href } from "../address.ts";
import type { DeployedFile, Diagnosis, Parked, Problem, Queue, RouteRow } from "../data.ts";
import { brief, bytes, count, milliseconds, moment, plural } from "../format.ts";
import { useCommand } from "../live.ts";
import { Chart } from "../parts/chart.tsx";
import { Icon } from "../parts/icon.tsx";
import { Card, Loaded, Page, Reasons, State } from "../parts/layout.tsx";
import { Table } from "../parts/table.tsx";
import { MOST_PARKED } from "./parked.tsx";
import { NO_QUEUES, QUEUE_COLUMNS } from "./queues.tsx";
import { NO_ROUTES, ROUTE_COLUMNS } from "./routes.tsx";

const TOP_ROWS = 6;
/** Dead letters are counted by their queues. */
const PARKED_LIST = ["parked:list", "--except=message", `--limit=${MOST_PARKED}`];
const SHOWN_CONCERNS = 20;

interface Sample extends Record<
  "time" | "perSecond" | "failedPerSecond" | "queued" | "residentBytes" | "heapBytes",
  number
> {
  latencyMs: number | null;
}
interface SystemInfo {
  version: string;
  node: string;
  uptimeSeconds: number;
  bundles: number;
}
interface RouteTrouble {
  context: string;
  route: string;
  state: string;
  failed: number;
  handled: number;
  lastFailure?: string;
}

interface Concern {
  state: string;
  name: string;
  link?: string;
  reason: ComponentChildren;
}

function uptime(seconds: number): string {
  const [size, unit] = (
    [
      [86_400, "day"],
      [3600, "hour"],
      [60, "minute"],
    ] as const
  ).find(([least]) => seconds >= least) ?? [1, "second"];
  return plural(Math.floor(seconds / size), unit);
}

function stateOf({ state, update, conditions = [] }: Diagnosis): string {
  if (state !== "Active") return state;
  return update?.state ?? (conditions.some(({ kind }) => kind === "outage") ? "Outage" : "Note");
}

function linkTo({ id, name }: Diagnosis): string {
  const pid = /^etc\/(.*)\.cfg$/.exec(name)?.[1];
  return pid ? href("configuration", pid) : href("bundles", id ?? "files");
}

function ofRoute({ context, route, state, failed, handled, lastFailure }: RouteTrouble): Concern {
  if (state === "Stopped" || state === "Suspended")
    return { state, name: route, link: href("routes", context, route), reason: "The route takes no messages." };
  const counts = [
    failed > 0 && `${plural(failed, "exchange")} failed`,
    handled > 0 && `${plural(handled, "failure")} handled`,
  ];
  const reason = `${counts.filter(Boolean).join(", ")}; the last at ${moment(lastFailure)}.`;
  return { state, name: route, link: href("routes", context, route, "failures"), reason };
}

/** Those that wait or have failed are among the diagnoses. */
function ofFile({ name, state }: DeployedFile): Concern[] {
  if (["deployed", "waiting", "failed"].includes(state)) return [];
  return [{ state, name, link: href("bundles", "files"), reason: "The file lies in deploy/, and is not in force." }];
}

interface Findings {
  diagnoses: Diagnosis[];
  routes: RouteTrouble[];
  files: DeployedFile[];
  queues: Queue[];
  parked: number;
  /** Why some of these could not be read. */
  unread: Problem[];
}

function Health({ diagnoses, routes, files, queues, parked, unread }: Findings): VNode {
  const [shown, setShown] = useState(SHOWN_CONCERNS);
  const concerns: Concern[] = [
    ...diagnoses.map((one) => ({
      state: stateOf(one),
      name: one.name,
      link: linkTo(one),
      reason: <Reasons of={one} />,
    })),
    ...queues
      .filter(({ takesDeadLetters, depth }) => takesDeadLetters && depth > 0)
      .map(({ name, depth }) => ({
        state: "Dead letters",
        name,
        link: href("parked"),
        reason: `${plural(depth, "message")} could not be delivered.`,
      })),
    ...queues
      .filter(({ state }) => state === "paused")
      .map(({ name, depth }) => ({
        state: "Paused",
        name,
        link: href("queues", "queue", name),
        reason: `The queue delivers nothing, and holds ${plural(depth, "message")}.`,
      })),
  ];
  if (parked > 0) {
    const reason = `Routes gave up on ${plural(parked, "item")}${parked === MOST_PARKED ? " or more" : ""}.`;
    concerns.push({ state: "Failed", name: "Parked work", link: href("parked"), reason });
  }
  concerns.push(...routes.map(ofRoute), ...files.flatMap(ofFile));
  for (const reason of new Set(unread.map(({ message }) => message)))
    concerns.push({ state: "Failed", name: "A check of this page", reason });
  if (concerns.length === 0)
    return (
      <p class="alert good">
        <Icon name="good" />
        <span>
          <strong>All is well.</strong> Everything in deploy/ runs, no route has failed in the last day, and nothing is
          parked.
        </span>
      </p>
    );
  return (
    <Card
      title="Needs attention"
      actions={
        concerns.length > shown && (
          <button type="button" onClick={() => setShown(shown + SHOWN_CONCERNS)}>
            Show more ({count(concerns.length - shown)} left)
          </button>
        )
      }
    >
      <ul class="concerns">
        {concerns.slice(0, shown).map(({ state, name, link, reason }) => (
          <li>
            <State is={state} />
            <a href={link}>{name}</a>
            <div>{reason}</div>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Charts({ samples }: { samples: readonly Sample[] }): VNode {
  return (
    <div class="charts">
      <Chart
        title="Throughput"
        samples={samples}
        format={(value) => `${brief(value)}/s`}
        series={[
          { look: "main", value: (at) => at.perSecond },
          { look: "bad", name: "failed", value: (at) => at.failedPerSecond },
        ]}
      />
      <Chart
        title="Mean latency"
        samples={samples}
        format={milliseconds}
        series={[{ look: "main", value: (at) => at.latencyMs }]}
      />
      <Chart
        title="Messages in queues"
        samples={samples}
        format={brief}
        series={[{ look: "main", value: (at) => at.queued }]}
      />
      <Chart
        title="Memory"
        samples={samples}
        format={bytes}
        unit={2 ** 20}
        series={[
          { look: "main", value: (at) => at.residentBytes },
          { look: "second", name: "heap", value: (at) => at.heapBytes },
        ]}
      />
    </div>
  );
}

export function Overview(): VNode {
  const system = useCommand<SystemInfo>(["system:info"], { every: 5000 }).data;
  const diagnoses = useCommand<Diagnosis[]>(["bundle:diag"]);
  const history = useCommand<Sample[]>(["metrics:history"]);
  const routes = useCommand<RouteRow[]>(["camel:route-list"]);
  const queues = useCommand<Queue[]>(["activemq:queues", "--long"]);
  const parked = useCommand<Parked[]>(PARKED_LIST, { every: 10_000 });
  const troubles = useCommand<RouteTrouble[]>(["camel:troubles"]);
  const files = useCommand<DeployedFile[]>(["deploy:list"], { every: 5000 });
  // Parked files may be on a slow server, and their bundle's note tells of them meanwhile.
  const answered = [queues, troubles, files].every(({ data, problem }) => data ?? problem);
  // A command is unknown where its feature is not installed.
  const unread = [queues, troubles, files, parked].flatMap(({ data, problem }) =>
    problem && !data && problem.code !== "COMMAND_UNKNOWN" ? [problem] : [],
  );
  const about =
    system &&
    `Version ${system.version} on Node ${system.node.slice(1)} · up ${uptime(system.uptimeSeconds)} · ${plural(system.bundles, "bundle")}`;
  return (
    <Page title="Overview" about={about ?? "\u00A0"}>
      <Loaded live={answered ? diagnoses : {}}>
        {(found) => (
          <Health
            diagnoses={found}
            routes={troubles.data ?? []}
            files={files.data ?? []}
            queues={queues.data ?? []}
            parked={parked.data?.length ?? 0}
            unread={unread}
          />
        )}
      </Loaded>
      <Loaded live={history} feature="health">
        {(samples) => <Charts samples={samples} />}
      </Loaded>
      <div class="split">
        <Card title="Busiest routes" actions={<a href={href("routes")}>All routes</a>}>
          <Loaded live={routes} feature="camel-core">
            {(rows) => (
              <Table
                rows={rows.toSorted((one, other) => other.total - one.total).slice(0, TOP_ROWS)}
                empty={NO_ROUTES}
                columns={ROUTE_COLUMNS.filter(({ title }) =>
                  ["Route", "State", "From", "Total", "Failed"].includes(title),
                )}
              />
            )}
          </Loaded>
        </Card>
        <Card title="Deepest queues" actions={<a href={href("queues")}>All queues</a>}>
          <Loaded live={queues} feature="activemq-broker">
            {(rows) => (
              <Table
                rows={rows.toSorted((one, other) => other.depth - one.depth).slice(0, TOP_ROWS)}
                empty={NO_QUEUES}
                columns={QUEUE_COLUMNS.filter(({ title }) =>
                  ["Queue", "Messages", "Size", "Consumers"].includes(title),
                )}
              />
            )}
          </Loaded>
        </Card>
      </div>
    </Page>
  );
}
