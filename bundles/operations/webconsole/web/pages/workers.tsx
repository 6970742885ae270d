import type { VNode } from "preact";
import { href } from "../address.ts";
import { bytes } from "../format.ts";
import { useCommand } from "../live.ts";
import { Action } from "../parts/action.tsx";
import { Card, Empty, Loaded, Page, State, When } from "../parts/layout.tsx";
import { Table, type Column } from "../parts/table.tsx";

interface Worker {
  name: string;
  group: string;
  state: string;
  pid?: number;
  startedAt?: number;
  residentBytes?: number;
  restarts: number;
  lastFailure?: string;
  bundles: string[];
}

const NO_WORKERS = (
  <Empty icon="workers" title="Every bundle runs in the main process">
    Name bundles in <a href={href("configuration", "workers")}>etc/workers.cfg</a>, as in{" "}
    <code>heavy.bundles = pricing</code>, to give them processes of their own.
  </Empty>
);

const COLUMNS: readonly Column<Worker>[] = [
  { title: "Worker", value: (row) => row.name },
  { title: "State", show: (row) => <State is={row.state} /> },
  { title: "Process", show: (row) => row.pid, kind: "number" },
  { title: "Memory", show: (row) => row.residentBytes !== undefined && bytes(row.residentBytes), kind: "number" },
  { title: "Replaced", value: (row) => row.restarts, kind: "alarm" },
  {
    title: "Since",
    show: (row) => row.startedAt !== undefined && <When time={new Date(row.startedAt).toISOString()} />,
    kind: "wide",
  },
  {
    title: "",
    kind: "controls",
    show: ({ name }) => (
      <Action
        label="Kill"
        command="worker:restart"
        words={["--force", "--", name]}
        ask={`Kill ${name}?`}
        look="danger"
        done={() => `Killed ${name}, and replaced it.`}
      >
        <p>Its messages are delivered again. HTTP calls that it is serving lose their connection.</p>
      </Action>
    ),
  },
];

function Group({ name, workers }: { name: string; workers: readonly Worker[] }): VNode {
  const restart = (
    <Action
      label="Restart"
      command="worker:restart"
      words={["--", name]}
      ask={`Restart the group ${name}?`}
      done={() => `${name} runs in new workers.`}
    >
      <p>Its bundles finish their work, and then start in new processes. Nothing is lost.</p>
    </Action>
  );
  return (
    <Card title={name} actions={restart}>
      <div class="padded">
        <p>
          <span class="muted">Runs</span> {workers[0]!.bundles.join(", ") || "no bundle just now"}
        </p>
        {workers.map(({ lastFailure }) => lastFailure && <p class="warn wrapped">{lastFailure}</p>)}
      </div>
      <Table rows={workers} columns={COLUMNS} rowKey={(row) => row.pid ?? row.name} empty={null} />
    </Card>
  );
}

export function Workers(): VNode {
  const workers = useCommand<Worker[]>(["worker:list"]);
  const groupsOf = (all: readonly Worker[]): VNode[] =>
    [...new Set(all.map(({ group }) => group))].map((name) => (
      <Group key={name} name={name} workers={all.filter(({ group }) => group === name)} />
    ));
  return (
    <Page title="Workers" about="Processes that run bundles apart from the rest.">
      <Loaded live={workers}>{(all) => (all.length === 0 ? <Card>{NO_WORKERS}</Card> : groupsOf(all))}</Loaded>
    </Page>
  );
}
