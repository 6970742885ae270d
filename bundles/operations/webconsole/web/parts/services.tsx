import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { href } from "../address.ts";
import { useCommand } from "../live.ts";
import { Empty, Loaded } from "./layout.tsx";
import { Table, type Column } from "./table.tsx";

const NAMED_USERS = 3;

export interface Service {
  id: number;
  names: string[];
  properties: Record<string, string>;
  provider: string;
  users: string[];
}

/** The shell names a bundle as `name (id)`. */
export function idIn(label: string): string {
  return /\((\d+)\)$/.exec(label)![1]!;
}

function BundleLinks({ labels }: { labels: readonly string[] }): VNode {
  const [opened, setOpened] = useState(false);
  const shown = opened ? labels : labels.slice(0, NAMED_USERS);
  return (
    <div class="names">
      {shown.map((label) => (
        <a href={href("bundles", idIn(label))}>{label.replaceAll(/^@caravanserai\/| \(\d+\)$/g, "")}</a>
      ))}
      {shown.length < labels.length && (
        <button type="button" class="plain" onClick={() => setOpened(true)}>
          and {labels.length - shown.length} more
        </button>
      )}
    </div>
  );
}

function propertiesOf({ properties }: Service): string[] {
  return Object.entries(properties)
    .filter(([key]) => key !== "service.id")
    .map((pair) => pair.join("="));
}

const COLUMNS: readonly Column<Service>[] = [
  {
    title: "Service",
    value: (row) => [...row.names, ...propertiesOf(row)],
    show: (row) => (
      <>
        <b>{row.names.join(", ")}</b> <small class="muted mono">{propertiesOf(row).join(" ")}</small>
      </>
    ),
    kind: "prose",
  },
  { title: "Provided by", value: (row) => row.provider, show: (row) => <BundleLinks labels={[row.provider]} /> },
  { title: "Used by", value: (row) => row.users, show: (row) => <BundleLinks labels={row.users} /> },
  { title: "Id", value: (row) => row.id, kind: "number" },
];

/** All services, or those that one bundle provides or uses. */
export function ServiceTable({ bundleId }: { bundleId?: string }): VNode {
  const services = useCommand<Service[]>(["service:list"], { every: 5000 });
  const concerns = ({ provider, users }: Service): boolean =>
    bundleId === undefined || [provider, ...users].some((label) => idIn(label) === bundleId);
  return (
    <Loaded live={services}>
      {(rows) => (
        <div class="services">
          <Table
            noun={bundleId === undefined ? "services" : undefined}
            rows={rows.filter(concerns)}
            rowKey={(row) => row.id}
            columns={COLUMNS}
            empty={<Empty title="No services" />}
          />
        </div>
      )}
    </Loaded>
  );
}
