import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { href } from "../address.ts";
import type { Diagnosis } from "../data.ts";
import { useCommand, useReading } from "../live.ts";
import { Action } from "../parts/action.tsx";
import { Card, Empty, Loaded, Page, State } from "../parts/layout.tsx";
import { ServiceTable } from "../parts/services.tsx";
import { Table, type Column } from "../parts/table.tsx";

const CONSOLE_BUNDLE = "@caravanserai/webconsole";

interface Feature {
  name: string;
  version: string;
  description: string;
  state: string;
  installed: boolean;
  requested: boolean;
  atBoot: boolean;
  neededBy: string[];
  bundleIds: number[];
}
interface Step {
  action: string;
  kind: string;
  subject: string;
}

function Plan({ words }: { words: readonly string[] }): VNode {
  const plan = useReading<Step[]>(words);
  const endsConsole = ({ action, subject }: Step): boolean =>
    action !== "refresh-available" && subject.startsWith(`${CONSOLE_BUNDLE}/`);
  return (
    <Loaded live={plan}>
      {(steps) => (
        <>
          {steps.some(endsConsole) && (
            <p class="alert warn">
              This stops the console that you are using, and signs everybody out. Only the shell can install it again.
            </p>
          )}
          <pre>
            {steps.map(({ action, kind, subject }) => `${action} ${kind} ${subject}`).join("\n") ||
              "Nothing would change."}
          </pre>
        </>
      )}
    </Loaded>
  );
}

function FeatureAction({
  feature: { name, version, installed, requested, atBoot, neededBy },
}: {
  feature: Feature;
}): VNode {
  const isNeeded = installed && (!requested || neededBy.length > 0);
  const label = installed ? "Uninstall" : "Install";
  const command = `feature:${label.toLowerCase()}`;
  const words = ["--", `${name}/${version}`];
  const done = (steps: Step[]): string => {
    const hasChanged = steps.some(({ kind, subject }) => kind === "feature" && subject === `${name}/${version}`);
    if (!installed) return hasChanged ? `Installed ${name}.` : `${name} was installed already.`;
    if (!hasChanged) return `${name} stays installed, since something needs it.`;
    return atBoot ? `Uninstalled ${name}, until the next start.` : `Uninstalled ${name}.`;
  };
  return (
    <Action
      label={label}
      look={installed ? "danger" : undefined}
      ask={`${label} ${name}?`}
      command={command}
      words={words}
      hindrance={isNeeded ? `Needed by ${neededBy.join(", ") || "others"}` : undefined}
      done={done}
    >
      {installed && atBoot && (
        <p class="alert warn">
          <span>
            It returns at the next start. To be rid of it, take it out of <code>featuresBoot</code> in{" "}
            <a href={href("configuration", "features")}>etc/features.cfg</a>.
          </span>
        </p>
      )}
      <Plan words={[command, "--simulate", ...words]} />
    </Action>
  );
}

/** A feature may be started while its port cannot be opened, or while what it connects to is away. */
function Outages({ features }: { features: readonly Feature[] }): VNode {
  const diagnoses = useCommand<Diagnosis[]>(["bundle:diag"], { every: 5000 }).data ?? [];
  const alerts = diagnoses.flatMap(({ id, conditions = [] }) => {
    const owner = features.find(({ bundleIds }) => bundleIds.includes(id!));
    const outages = owner ? conditions.filter(({ kind }) => kind === "outage") : [];
    return outages.map(({ topic, reason }) => (
      <p class="alert warn">
        <span>
          <a href={href("bundles", id!)}>{topic}</a>: {reason}
        </span>
      </p>
    ));
  });
  return <>{alerts}</>;
}

function FeatureState({ feature: { installed, state, neededBy } }: { feature: Feature }): VNode {
  return (
    <>
      <State is={installed ? state : "Available"} />
      {neededBy.length > 0 && (
        <span class="faint" title={neededBy.join(", ")}>
          {" "}
          · needed by {neededBy.length}
        </span>
      )}
    </>
  );
}

const FEATURE_COLUMNS: readonly Column<Feature>[] = [
  { title: "Feature", value: (row) => row.name, show: (row) => <b>{row.name}</b> },
  { title: "State", value: (row) => row.state, show: (row) => <FeatureState feature={row} /> },
  { title: "Description", value: (row) => row.description, kind: "wide" },
  { title: "Version", value: (row) => row.version, kind: "muted" },
  { title: "", show: (row) => <FeatureAction feature={row} />, kind: "controls" },
];

export function Features(): VNode {
  const [installedOnly, setInstalledOnly] = useState(false);
  const features = useCommand<Feature[]>(["feature:list", "--ordered"], { every: 5000 });
  const installedOnes = useCommand<Feature[]>(["feature:list", "--installed", "--show-hidden"], { every: 5000 });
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
      <Outages features={installedOnes.data ?? []} />
      <Card>
        <Loaded live={features}>
          {(rows) => (
            <div class="features">
              <Table
                noun="features"
                rows={rows.filter(({ installed }) => installed || !installedOnly)}
                rowKey={(row) => `${row.name}/${row.version}`}
                columns={FEATURE_COLUMNS}
                tools={tools}
                empty={<Empty title="No features" />}
              />
            </div>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}

export function Services(): VNode {
  return (
    <Page title="Services" about="What bundles offer each other.">
      <Card>
        <ServiceTable />
      </Card>
    </Page>
  );
}
