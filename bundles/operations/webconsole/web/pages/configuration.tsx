import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { go, href } from "../address.ts";
import type { Problem } from "../data.ts";
import { useDrafts, type Edits } from "../drafts.ts";
import { plural } from "../format.ts";
import { useCommand } from "../live.ts";
import { Action, answersOf, notify, useWork } from "../parts/action.tsx";
import { Alert, Card, Loaded, Page } from "../parts/layout.tsx";
import { MASK, Setting, spellingsOf, type Key } from "../parts/setting.tsx";
import { invoke } from "../server.ts";
import { useRefusal } from "../session.ts";

const SLOWLY = { every: 5000 };

interface Description {
  pid: string;
  summary: string;
  factory: boolean;
  /** The feature that reads it, while that does not run. */
  feature?: string;
  cautions?: { edit?: string; deletion?: string };
  keys: Key[];
}
interface Config {
  pid: string;
  file: string;
  properties: Record<string, string>;
  problem?: Problem;
  warnings: string[];
}

/** The described keys, each once and spelt as the file spells it, and then the other keys. */
function keysOf(described: readonly Key[], written: readonly string[], added: readonly string[]): Key[] {
  const others = [...new Set([...written, ...added])].filter((name) =>
    described.every((key) => spellingsOf(key, [name]).length === 0),
  );
  return [
    ...described.map((key) => ({
      ...key,
      name: spellingsOf(key, written).at(-1) ?? key.name,
      aliases: [key.name, ...(key.aliases ?? [])],
    })),
    ...others.map((name) => ({ name, kind: "text" })),
  ];
}

/** The arguments of `config:set`. */
function wordsFor(pid: string, changes: Edits, keys: readonly Key[], written: Record<string, string>): string[] {
  const entries = [...changes];
  // A secret inside a longer value, such as a URL. Part of its mask would be saved as the secret.
  const masked = entries.find(
    ([name, value]) => written[name] !== MASK && written[name]?.includes(MASK) && value.includes("**"),
  );
  if (masked)
    throw new Error(`"${masked[0]}" still holds asterisks that hide its secret. Type the secret again in their place.`);
  const removed = keys
    .filter(({ name }) => changes.get(name) === "")
    .flatMap((key) => (key.aliases ? spellingsOf(key, Object.keys(written)) : [key.name]));
  return [
    ...removed.map((name) => `--remove=${name}`),
    "--",
    pid,
    ...entries.filter(([, value]) => value !== "").flat(),
  ];
}

function About({ config, description }: Pick<FormProps, "config" | "description">): VNode {
  return (
    <>
      <p class="snapshot muted">
        {description?.summary ?? "No bundle describes these keys, so they are not checked."}{" "}
        {description?.feature && `The feature ${description.feature} reads it once it is in use. `}
        {!config && "The file is made when you save."}
      </p>
      <Alert problem={config?.problem} />
      {config?.warnings.map((warning) => (
        <p class="alert warn">{warning}</p>
      ))}
    </>
  );
}

interface FormProps {
  pid: string;
  config: Config | undefined;
  description: Description | undefined;
  edits: Edits;
  setEdits: (edits: Edits) => void;
}

function Form({ pid, config, description, edits, setEdits }: FormProps): VNode {
  const written = config?.properties ?? {};
  const saved = new Map(Object.entries(written));
  const file = config?.file ?? `etc/${pid}.cfg`;
  const [added, setAdded] = useState<readonly string[]>([]);
  const refusal = useRefusal("config:set");
  const { busy, problem, run, forget } = useWork();
  const keys = keysOf(description?.keys ?? [], [...saved.keys()], [...added, ...edits.keys()]);
  const caution = description?.feature ? undefined : description?.cautions?.edit;
  const edit = (name: string, value: string | undefined): void => {
    const next = new Map(edits);
    if (value === undefined || value === (saved.get(name) ?? "")) next.delete(name);
    else next.set(name, value);
    // Its field stays while it is empty.
    if (!added.includes(name)) setAdded([...added, name]);
    setEdits(next);
  };
  const discard = (): void => {
    setEdits(new Map());
    setAdded([]);
    forget();
  };
  const words = (): string[] => wordsFor(pid, edits, keys, written);
  const done = (): string => {
    discard();
    return `Saved ${file}.`;
  };
  const save = (event: Event): void => {
    event.preventDefault();
    if (caution || edits.size === 0) return;
    run(async () => {
      await invoke(["config:set", ...words()]);
      notify(done());
    });
  };
  const addKey = (event: Event): void => {
    const typed = answersOf(event).key!.trim();
    const name = keys.find((key) => key.aliases && spellingsOf(key, [typed]).length > 0)?.name ?? typed;
    setAdded([...added, name]);
    (event.currentTarget as HTMLFormElement).reset();
    setTimeout(() => document.getElementById(`key ${name}`)?.focus());
  };
  const remove = config && (
    <Action
      label="Delete"
      look="danger"
      ask={`Delete ${file}?`}
      command="config:delete"
      words={["--", pid]}
      done={() => `Deleted ${file}.`}
    >
      <p>{description?.cautions?.deletion ?? "Bundles that read it go back to their defaults, or wait."}</p>
    </Action>
  );
  const saveAfterCaution = (
    <Action
      label="Save"
      look="primary"
      ask={`Save ${file}?`}
      command="config:set"
      words={words}
      hindrance={edits.size === 0 ? "Nothing has changed" : undefined}
      done={done}
    >
      <p>{caution}</p>
    </Action>
  );
  return (
    <Card title={file} actions={remove}>
      <About config={config} description={description} />
      <form id="settings" onSubmit={save}>
        <fieldset disabled={refusal !== undefined}>
          {keys.map((key) => {
            const View = key.aliases || saved.has(key.name) ? Setting : AddedSetting;
            return (
              <View
                key={key.name}
                of={key}
                saved={saved.get(key.name) ?? ""}
                edit={edits.get(key.name)}
                onEdit={(value) => edit(key.name, value)}
              />
            );
          })}
        </fieldset>
      </form>
      <div class="saving">
        <Alert problem={problem} />
        <div class="toolbar foot">
          {!refusal && (
            <form onSubmit={addKey}>
              <input name="key" aria-label="Another key" placeholder="Another key" required pattern="\s*[^\s,]+\s*" />
              <button>Add</button>
            </form>
          )}
          <div class="end actions">
            <span class="muted">{refusal ?? (edits.size > 0 && plural(edits.size, "change"))}</span>
            <button type="button" disabled={edits.size === 0 && added.length === 0} onClick={discard}>
              Discard
            </button>
            {caution ? (
              saveAfterCaution
            ) : (
              <button class="primary" form="settings" disabled={edits.size === 0} aria-busy={busy}>
                Save
              </button>
            )}
          </div>
        </div>
      </div>
    </Card>
  );
}

/** A key that nothing describes. It is hidden until the container says that its name is not a secret's. */
function AddedSetting(props: Parameters<typeof Setting>[0]): VNode {
  const secret = useCommand<boolean>(["config:is-secret", "--", props.of.name], { every: Infinity }).data ?? true;
  return <Setting {...props} of={{ ...props.of, secret }} />;
}

function NewConfiguration({ listed }: { listed: readonly string[] }): VNode {
  const shipped = useCommand<Description[]>(["config:available"], { every: Infinity }).data ?? [];
  const open = (event: Event): void => {
    const name = answersOf(event).pid!.trim();
    go("configuration", name.replace(/\.cfg$/, ""));
    (event.currentTarget as HTMLFormElement).reset();
  };
  return (
    <form onSubmit={open}>
      <input name="pid" list="shipped" aria-label="New configuration" placeholder="New: datasource-NAME" required />
      <datalist id="shipped">
        {shipped
          .filter(({ pid }) => !listed.includes(pid))
          .map(({ pid, factory, feature }) => (
            <option value={factory ? `${pid}-` : pid} label={`For ${feature}`} />
          ))}
      </datalist>
    </form>
  );
}

function Editor({ files, running, chosen }: { files: Config[]; running: Description[]; chosen?: string }): VNode {
  const [drafts, keep] = useDrafts();
  const singles = running.filter(({ factory }) => !factory);
  const pids = [...new Set([...[...files, ...singles].map(({ pid }) => pid), ...drafts.keys()])].sort();
  const pid = chosen || pids[0] || "serai";
  const meta = useCommand<Description[]>(["config:meta", "--", pid], SLOWLY);
  const isUndescribed = meta.problem?.code === "CONFIG_NOT_SELECTED";
  return (
    <div class="index">
      <div>
        <nav aria-label="Configurations">
          {[...new Set([...pids, pid])].map((one) => (
            <a href={href("configuration", one)} aria-current={one === pid ? "page" : undefined}>
              {one}
              {files.some((file) => file.pid === one && file.problem) && <small class="bad">refused</small>}
              {drafts.has(one) && <small class="warn">unsaved</small>}
            </a>
          ))}
        </nav>
        <NewConfiguration listed={pids} />
      </div>
      <Loaded live={isUndescribed ? { data: [] } : meta}>
        {([description]) => (
          <Form
            key={pid}
            pid={pid}
            config={files.find((file) => file.pid === pid)}
            description={description}
            edits={drafts.get(pid) ?? new Map()}
            setEdits={(edits) => keep(pid, edits)}
          />
        )}
      </Loaded>
    </div>
  );
}

export function Configuration({ path: [chosen] }: { path: string[] }): VNode {
  const configs = useCommand<Config[]>(["config:list"], SLOWLY);
  const running = useCommand<Description[]>(["config:meta"], SLOWLY).data;
  return (
    <Page
      title="Configuration"
      about="An edit that a bundle refuses leaves the file as it was. An empty field takes the default."
    >
      <Loaded live={running ? configs : {}}>
        {(files) => <Editor files={files} running={running!} chosen={chosen} />}
      </Loaded>
    </Page>
  );
}
