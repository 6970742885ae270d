import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { go, href } from "../address.ts";
import type { Bundle, DeployedFile, Diagnosis } from "../data.ts";
import { useCommand } from "../live.ts";
import { Action } from "../parts/action.tsx";
import { Card, Empty, Facts, Loaded, Page, ProblemView, Reasons, State, Tabs, When } from "../parts/layout.tsx";
import { ServiceTable } from "../parts/services.tsx";
import { Table, type Column } from "../parts/table.tsx";
import { Upload } from "../parts/upload.tsx";
import { Wiring } from "../parts/wiring.tsx";
import { useLackOf } from "../session.ts";

/** Below it are the container's own bundles, which only admins may change. */
const SYSTEM_LEVEL = 50;

type BundleDiagnosis = Diagnosis & { stopped?: { id: number; name: string }[] };

interface Change {
  time: number;
  author: string;
  items: { name: string; outcome: string }[];
}

interface Listed extends Bundle {
  /** When. */
  rolledBack?: string;
}

interface BundleInfo extends Listed {
  description: string;
  revision: string;
  previousVersion?: string;
  started: boolean;
  library: boolean;
}

const BUNDLE_COLUMNS: readonly Column<Listed>[] = [
  { title: "Bundle", value: (row) => row.name, show: (row) => <a href={href("bundles", row.id)}>{row.name}</a> },
  {
    title: "State",
    value: (row) => row.state,
    show: (row) => (
      <>
        <State is={row.state} /> {row.update && <span class="warn">· update {row.update}</span>}{" "}
        {row.rolledBack && <span class="warn">· rolled back</span>}
      </>
    ),
  },
  { title: "Version", value: (row) => row.version, kind: "muted" },
  { title: "Location", value: (row) => row.location, kind: "wide mono" },
  { title: "Level", value: (row) => row.level, kind: "number" },
  { title: "Id", value: (row) => row.id, kind: "number" },
];

function RemoveFile({ name, onRemoved }: { name: string; onRemoved?: () => void }): VNode {
  const done = (): string => {
    onRemoved?.();
    return `Removed ${name}.`;
  };
  return (
    <Action
      label="Remove"
      look="danger"
      ask={`Remove ${name}?`}
      command="deploy:remove"
      words={["--", name]}
      done={done}
    >
      <p>
        It is deleted from <code>deploy/</code>. Work in flight finishes first, and the bundle’s data stays.
      </p>
    </Action>
  );
}

const FILE_COLUMNS: readonly Column<DeployedFile>[] = [
  {
    title: "File",
    value: (row) => row.name,
    show: (row) => <a href={row.bundleId === undefined ? undefined : href("bundles", row.bundleId)}>{row.name}</a>,
  },
  { title: "State", value: (row) => row.state, show: (row) => <State is={row.state} /> },
  { title: "Reason", show: (row) => row.problems.map((problem) => <ProblemView problem={problem} />), kind: "prose" },
  { title: "", show: (row) => <RemoveFile name={row.name} />, kind: "controls" },
];

const NOTHING = (
  <Empty icon="bundles" title="Nothing is deployed yet">
    Drop a route, a script or a packed bundle on this page, or copy it into <code>deploy/</code>.
  </Empty>
);

function Installed(): VNode {
  const [all, setAll] = useState(false);
  const bundles = useCommand<Listed[]>(["bundle:list", ...(all ? ["--threshold=0"] : [])]);
  const tools = (
    <label class="check">
      <input type="checkbox" checked={all} onChange={() => setAll(!all)} />
      The container’s own too
    </label>
  );
  const empty = <Loaded live={bundles}>{() => NOTHING}</Loaded>;
  return (
    <Table
      noun="bundles"
      rows={bundles.data ?? []}
      rowKey={(row) => row.id}
      columns={BUNDLE_COLUMNS}
      tools={tools}
      empty={empty}
    />
  );
}

function Files(): VNode {
  const files = useCommand<DeployedFile[]>(["deploy:list"]);
  return (
    <Loaded live={files}>
      {(rows) => <Table noun="files" rows={rows} rowKey={(row) => row.name} columns={FILE_COLUMNS} empty={NOTHING} />}
    </Loaded>
  );
}

function BundleActions({
  bundle: { id, name, level, started, library, previousVersion, rolledBack },
  file,
}: {
  bundle: BundleInfo;
  file: string | undefined;
}): VNode {
  const words = [String(id)];
  const hindrance = useLackOf(level < SYSTEM_LEVEL ? "admin" : "viewer");
  const unlessWaiting =
    (news: string) =>
    ([waiting]: Diagnosis[]): string =>
      waiting?.state === "Waiting" ? `${name} does not run yet. ${waiting.problems[0]?.message}` : news;
  const uninstalled = (): string => {
    go("bundles");
    return `Uninstalled ${name}.`;
  };
  return (
    <>
      {file ? (
        <RemoveFile name={file} onRemoved={() => go("bundles")} />
      ) : (
        <Action
          label="Uninstall"
          look="danger"
          ask={`Uninstall ${name}?`}
          command="bundle:uninstall"
          words={words}
          done={uninstalled}
        >
          <p>Bundles that need it will wait.</p>
        </Action>
      )}
      {previousVersion !== undefined && (
        <Action
          label={rolledBack ? "Undo the rollback" : "Roll back"}
          ask={rolledBack ? `Undo the rollback of ${name}?` : `Roll ${name} back?`}
          command="bundle:rollback"
          words={words}
          hindrance={hindrance}
          done={({ undone }: { undone: boolean }) =>
            undone ? `${name} runs its later revision again.` : `${name} is back at its previous revision.`
          }
        >
          <p>
            Its {rolledBack ? "later" : "previous"} revision, version {previousVersion}, runs until its file changes
            again.
          </p>
        </Action>
      )}
      {!library && started && (
        <Action
          label="Restart"
          command="bundle:restart"
          words={words}
          hindrance={hindrance}
          done={unlessWaiting(`Restarted ${name}.`)}
        />
      )}
      {!library && started && (
        <Action
          label="Stop"
          ask={`Stop ${name}?`}
          command="bundle:stop"
          words={words}
          hindrance={hindrance}
          done={() => `Stopped ${name}.`}
        >
          <p>
            Work in flight finishes first. It stays stopped until it is started, and bundles that need it will wait.
          </p>
        </Action>
      )}
      {!library && !started && (
        <Action
          label="Start"
          look="primary"
          command="bundle:start"
          words={words}
          hindrance={hindrance}
          done={unlessWaiting(`Started ${name}.`)}
        />
      )}
    </>
  );
}

function Trouble({ diagnosis }: { diagnosis: BundleDiagnosis }): VNode | null {
  const { state, problems, update, conditions = [], stopped } = diagnosis;
  if (problems.length === 0 && !update && conditions.length === 0) return null;
  return (
    <div class={`alert ${state === "Failure" ? "bad" : "warn"}`}>
      <div>
        <Reasons of={diagnosis} />
        {stopped && (
          <p class="names">
            Stopped, and perhaps what would provide it:
            {stopped.map(({ id, name }) => (
              <a href={href("bundles", id)}>{name}</a>
            ))}
          </p>
        )}
      </div>
    </div>
  );
}

function About({ bundle }: { bundle: BundleInfo }): VNode {
  const { id, version, revision, previousVersion, rolledBack, location, level } = bundle;
  const history = useCommand<Change[]>(["deploy:history", "--entries=200"], { every: 10_000 }).data;
  const last = history?.findLast(({ items }) =>
    items.some(({ name, outcome }) => `file:${name}` === location && ["applied", "not running"].includes(outcome)),
  );
  const deployed = last && (
    <>
      <When time={new Date(last.time).toISOString()} />, by {last.author}
    </>
  );
  return (
    <Card title="About">
      <div class="snapshot">
        <Facts
          of={[
            ["Id", id],
            ["Version", version],
            ["Revision", <code>{revision}</code>],
            ...(deployed ? [["Last deployed", deployed] as const] : []),
            ...(rolledBack ? [["Rolled back", <When time={rolledBack} />] as const] : []),
            [rolledBack ? "Later version" : "Previous version", previousVersion ?? "None"],
            ["Location", <code>{location}</code>],
            ["Start level", level],
          ]}
        />
      </div>
    </Card>
  );
}

function BundlePage({ id }: { id: string }): VNode {
  const info = useCommand<BundleInfo[]>(["bundle:info", "--", id]);
  const diagnosis = useCommand<BundleDiagnosis[]>(["bundle:diag", "--", id]).data?.[0];
  const files = useCommand<DeployedFile[]>(["deploy:list"], { every: 10_000 }).data;
  const bundle = info.data?.[0];
  const file = bundle && files?.find(({ bundleId }) => bundleId === bundle.id);
  const actions = bundle && files && bundle.id !== 0 && (
    <>
      <BundleActions bundle={bundle} file={file?.name} />
      {file && <Upload />}
    </>
  );
  return (
    <Page
      title={bundle?.name ?? id}
      parent={["Bundles", href("bundles")]}
      state={bundle?.state}
      about={bundle?.description}
      actions={actions}
    >
      {diagnosis && <Trouble diagnosis={diagnosis} />}
      {file?.state === "rolled back" && (
        <p class="alert warn">
          It was rolled back, so {file.name} in deploy/ is not in force. New content runs as usual.
        </p>
      )}
      <Loaded live={{ ...info, data: bundle }}>
        {(loaded) => (
          <>
            <About bundle={loaded} />
            <Card title="Services">
              <ServiceTable bundleId={id} />
            </Card>
            <Card title="Wiring">
              <Wiring focus={id} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

export function Bundles({ path: [tab = ""] }: { path: string[] }): VNode {
  if (/^\d+$/.test(tab)) return <BundlePage key={tab} id={tab} />;
  const views = [
    ["", "Installed", Installed],
    ["files", "Files in deploy/", Files],
    ["wiring", "Wiring", Wiring],
  ] as const;
  const [, title, View] = views.find(([name]) => name === tab) ?? views[0];
  return (
    <Page title="Bundles" about="A new revision replaces the old one only if it starts." actions={<Upload />}>
      <Card>
        <Tabs current={title} tabs={views.map(([name, label]) => [label, href("bundles", name)])} />
        <View />
      </Card>
    </Page>
  );
}
