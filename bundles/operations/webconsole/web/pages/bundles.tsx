import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { go, href } from "../address.ts";
import type { Bundle, DeployedFile, Diagnosis } from "../data.ts";
import { useCommand } from "../live.ts";
import { Action } from "../parts/action.tsx";
import { Card, Empty, Facts, Loaded, Page, ProblemView, Reasons, State, Tabs } from "../parts/layout.tsx";
import { Table, type Column } from "../parts/table.tsx";
import { Upload } from "../parts/upload.tsx";
import { Wiring } from "../parts/wiring.tsx";

interface BundleInfo extends Bundle {
  description: string;
  revision: string;
  previousVersion?: string;
  started: boolean;
  library: boolean;
}

const BUNDLE_COLUMNS: readonly Column<Bundle>[] = [
  { title: "Bundle", value: (row) => row.name, show: (row) => <a href={href("bundles", row.id)}>{row.name}</a> },
  {
    title: "State",
    value: (row) => row.state,
    show: (row) => (
      <>
        <State is={row.state} /> {row.update && <span class="warn">· update {row.update}</span>}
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
  const bundles = useCommand<Bundle[]>(["bundle:list", ...(all ? ["--threshold=0"] : [])]);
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
  bundle: { id, name, started, library, previousVersion },
  file,
}: {
  bundle: BundleInfo;
  file: string | undefined;
}): VNode {
  const words = [String(id)];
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
          label="Roll back"
          ask={`Roll ${name} back?`}
          command="bundle:rollback"
          words={words}
          done={() => `${name} is back at its previous revision.`}
        >
          <p>Its previous revision, version {previousVersion}, runs until its file changes again.</p>
        </Action>
      )}
      {!library && started && (
        <Action label="Restart" command="bundle:restart" words={words} done={() => `Restarted ${name}.`} />
      )}
      {!library && started && (
        <Action label="Stop" ask={`Stop ${name}?`} command="bundle:stop" words={words} done={() => `Stopped ${name}.`}>
          <p>
            Work in flight finishes first. It stays stopped until it is started, and bundles that need it will wait.
          </p>
        </Action>
      )}
      {!library && !started && (
        <Action label="Start" look="primary" command="bundle:start" words={words} done={() => `Started ${name}.`} />
      )}
    </>
  );
}

function BundlePage({ id }: { id: string }): VNode {
  const info = useCommand<BundleInfo[]>(["bundle:info", "--", id]);
  const diagnosis = useCommand<Diagnosis[]>(["bundle:diag", "--", id]).data?.[0];
  const files = useCommand<DeployedFile[]>(["deploy:list"], { every: 10_000 }).data;
  const bundle = info.data?.[0];
  const troubled = diagnosis && (diagnosis.problems.length > 0 || diagnosis.update || diagnosis.conditions?.length);
  const actions = bundle && files && bundle.id !== 0 && (
    <BundleActions bundle={bundle} file={files.find(({ bundleId }) => bundleId === bundle.id)?.name} />
  );
  return (
    <Page
      title={bundle?.name ?? id}
      parent={["Bundles", href("bundles")]}
      state={bundle?.state}
      about={bundle?.description}
      actions={actions}
    >
      {troubled ? (
        <div class={`alert ${diagnosis.state === "Failure" ? "bad" : "warn"}`}>
          <div>
            <Reasons of={diagnosis} />
          </div>
        </div>
      ) : undefined}
      <Loaded live={{ ...info, data: bundle }}>
        {({ version, revision, previousVersion, location, level }) => (
          <>
            <Card title="About">
              <div class="snapshot">
                <Facts
                  of={[
                    ["Id", id],
                    ["Version", version],
                    ["Revision", <code>{revision}</code>],
                    ["Previous version", previousVersion ?? "None"],
                    ["Location", <code>{location}</code>],
                    ["Start level", level],
                  ]}
                />
              </div>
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
