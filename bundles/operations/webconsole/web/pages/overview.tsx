import type { ComponentChildren, VNode } from "preact";
import { href } from "../address.ts";
import type { Diagnosis, Parked, Queue, RouteRow } from "../data.ts";
import { brief, bytes, milliseconds, plural } from "../format.ts";
import { useCommand } from "../live.ts";
import { Chart } from "../parts/chart.tsx";
import { Icon } from "../parts/icon.tsx";
import { Card, Loaded, Page, Reasons, State } from "../parts/layout.tsx";
import { Table } from "../parts/table.tsx";
import { PARKED_LIST } from "./dead-letters.tsx";
import { NO_QUEUES, QUEUE_COLUMNS } from "./queues.tsx";
import { NO_ROUTES, ROUTE_COLUMNS } from "./routes.tsx";

const TOP_ROWS = 6;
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

function Health({ diagnoses, queues, parked }: { diagnoses: Diagnosis[]; queues: Queue[]; parked: number }): VNode {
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
        link: href("dead-letters"),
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
    const reason = `Routes gave up on ${plural(parked, "item")}.`;
    concerns.push({ state: "Failed", name: "Parked work", link: href("dead-letters"), reason });
  }
  if (concerns.length === 0)
    return (
      <p class="alert good">
        <Icon name="good" />
        <span>
          <strong>All is well.</strong> No bundle waits or has failed, and there are no dead letters.
        </span>
      </p>
    );
  return (
    <Card
      title="Needs attention"
      actions={
        concerns.length > SHOWN_CONCERNS && <a href={href("bundles")}>{concerns.length - SHOWN_CONCERNS} more</a>
      }
    >
      <ul class="concerns">
        {concerns.slice(0, SHOWN_CONCERNS).map(({ state, name, link, reason }) => (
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
  const parked = useCommand<Parked[]>(PARKED_LIST, { every: 10_000 }).data?.length ?? 0;
  // Parked files may be on a slow server, and their bundle's note tells of them meanwhile.
  const answered = queues.data ?? queues.problem;
  const about =
    system &&
    `Version ${system.version} on Node ${system.node.slice(1)} · up ${uptime(system.uptimeSeconds)} · ${plural(system.bundles, "bundle")}`;
  return (
    <Page title="Overview" about={about ?? "\u00A0"}>
      <Loaded live={answered ? diagnoses : {}}>
        {(found) => <Health diagnoses={found} queues={queues.data ?? []} parked={parked} />}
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
                columns={ROUTE_COLUMNS.filter(({ title }) => ["Route", "State", "Total", "Failed"].includes(title))}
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
