import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { href } from "../address.ts";
import { useCommand, useReading } from "../live.ts";
import { Action } from "../parts/action.tsx";
import { Card, Empty, Loaded, Page, State } from "../parts/layout.tsx";
import { Table, type Column } from "../parts/table.tsx";

const NAMED_USERS = 4;

interface Feature {
  name: string;
  version: string;
  description: string;
  state: string;
  installed: boolean;
  requested: boolean;
}
interface Service {
  id: number;
  names: string[];
  properties: Record<string, string>;
  provider: string;
  users: string[];
}

function Plan({ words }: { words: readonly string[] }): VNode {
  const plan = useReading<{ action: string; kind: string; subject: string }[]>(words);
  return (
    <Loaded live={plan}>
      {(steps) => (
        <pre>
          {steps.map(({ action, kind, subject }) => `${action} ${kind} ${subject}`).join("\n") ||
            "Nothing would change."}
        </pre>
      )}
    </Loaded>
  );
}

function FeatureAction({ feature: { name, version, installed, requested } }: { feature: Feature }): VNode {
  if (installed && !requested) return <span class="faint">Needed by others</span>;
  const label = installed ? "Uninstall" : "Install";
  const command = `feature:${label.toLowerCase()}`;
  const words = ["--", `${name}/${version}`];
  return (
    <Action
      label={label}
      look={installed ? "danger" : undefined}
      ask={`${label} ${name}?`}
      command={command}
      words={words}
      done={() => `${label}ed ${name}.`}
    >
      <Plan words={[command, "--simulate", ...words]} />
    </Action>
  );
}

const FEATURE_COLUMNS: readonly Column<Feature>[] = [
  { title: "Feature", value: (row) => row.name, show: (row) => <b>{row.name}</b> },
  { title: "State", value: (row) => row.state, show: (row) => <State is={row.installed ? row.state : "Available"} /> },
  { title: "Description", value: (row) => row.description, kind: "wide" },
  { title: "Version", value: (row) => row.version, kind: "muted" },
  { title: "", show: (row) => <FeatureAction feature={row} />, kind: "controls" },
];

export function Features(): VNode {
  const [installedOnly, setInstalledOnly] = useState(false);
  const features = useCommand<Feature[]>(["feature:list", "--ordered"], { every: 5000 });
  const tools = (
    <label class="check">
      <input type="checkbox" checked={installedOnly} onChange={() => setInstalledOnly(!installedOnly)} />
      Installed only
    </label>
  );
  return (
    <Page
      title="Features"
      about="Those that a deployed file needs are installed by themselves, unless they open a port."
    >
      <Card>
        <Loaded live={features}>
          {(rows) => (
            <Table
              noun="features"
              rows={rows.filter(({ installed }) => installed || !installedOnly)}
              rowKey={(row) => `${row.name}/${row.version}`}
              columns={FEATURE_COLUMNS}
              tools={tools}
              empty={<Empty title="No features" />}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}

/** The shell names a bundle as `name (id)`. */
function BundleLinks({ labels }: { labels: readonly string[] }): VNode {
  const links = labels.slice(0, NAMED_USERS).map((label, index) => {
    const [, name, id = ""] = /^(?:@caravanserai\/)?(.*) \((\d+)\)$/.exec(label) ?? [];
    return (
      <>
        {index > 0 && ", "}
        <a href={href("bundles", id)}>{name}</a>
      </>
    );
  });
  return (
    <>
      {links}
      {labels.length > NAMED_USERS && ` and ${labels.length - NAMED_USERS} more`}
    </>
  );
}

const SERVICE_COLUMNS: readonly Column<Service>[] = [
  { title: "Service", value: (row) => row.names, show: (row) => <b>{row.names.join(", ")}</b> },
  {
    title: "Properties",
    value: (row) =>
      Object.entries(row.properties)
        .filter(([key]) => key !== "service.id")
        .map((pair) => pair.join("=")),
    kind: "wide mono",
  },
  { title: "Provided by", value: (row) => row.provider, show: (row) => <BundleLinks labels={[row.provider]} /> },
  { title: "Used by", value: (row) => row.users, show: (row) => <BundleLinks labels={row.users} /> },
  { title: "Id", value: (row) => row.id, kind: "number" },
];

export function Services(): VNode {
  const services = useCommand<Service[]>(["service:list"], { every: 5000 });
  return (
    <Page title="Services" about="What bundles offer each other.">
      <Card>
        <Loaded live={services}>
          {(rows) => (
            <Table
              noun="services"
              rows={rows}
              rowKey={(row) => row.id}
              columns={SERVICE_COLUMNS}
              empty={<Empty title="No services" />}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
