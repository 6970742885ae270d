import type { VNode } from "preact";
import { href } from "../address.ts";
import type { RouteRow } from "../data.ts";
import { useCommand } from "../live.ts";
import { Card, Empty, Loaded, Page, State } from "../parts/layout.tsx";
import { Table, type Column } from "../parts/table.tsx";
import { Upload } from "../parts/upload.tsx";
import { RoutePage } from "./route.tsx";

const stateOf = ({ paused, status }: RouteRow): string => (paused && status === "Started" ? "Paused" : status);

export const NO_ROUTES = (
  <Empty icon="routes" title="No routes yet">
    Upload one in XML, YAML or TypeScript, or copy it into <code>deploy/</code>.
  </Empty>
);

export const ROUTE_COLUMNS: readonly Column<RouteRow>[] = [
  {
    title: "Route",
    value: (row) => row.route,
    show: (row) => <a href={href("routes", row.context, row.route)}>{row.route}</a>,
  },
  {
    title: "State",
    value: stateOf,
    show: (row) => (
      <span title={row.paused}>
        <State is={stateOf(row)} />
      </span>
    ),
  },
  { title: "From", value: (row) => row.from, kind: "wide mono" },
  { title: "Context", value: (row) => row.context, kind: "muted" },
  { title: "Total", value: (row) => row.total, kind: "number" },
  { title: "Failed", value: (row) => row.failed, kind: "alarm" },
  { title: "In flight", value: (row) => row.inflight, kind: "number" },
  { title: "Uptime", show: (row) => row.uptime, kind: "number" },
];

function RouteList(): VNode {
  const routes = useCommand<RouteRow[]>(["camel:route-list"]);
  return (
    <Page title="Routes" about="Counts run from each route’s last deployment." actions={<Upload />}>
      <Card>
        <Loaded live={routes.problem?.code === "COMMAND_UNKNOWN" ? { data: [] } : routes}>
          {(rows) => (
            <Table
              noun="routes"
              rows={rows}
              rowKey={(row) => `${row.context} ${row.route}`}
              columns={ROUTE_COLUMNS}
              empty={NO_ROUTES}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}

export function Routes({ path: [context, route, tab] }: { path: string[] }): VNode {
  return context && route ? (
    <RoutePage key={`${context} ${route}`} context={context} id={route} tab={tab} />
  ) : (
    <RouteList />
  );
}
