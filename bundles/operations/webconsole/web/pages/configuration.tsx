import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { go, href } from "../address.ts";
import type { Problem } from "../data.ts";
import { plural } from "../format.ts";
import { useCommand } from "../live.ts";
import { Action, answersOf, notify, useWork } from "../parts/action.tsx";
import { Alert, Card, Loaded, Page } from "../parts/layout.tsx";
import { invoke } from "../server.ts";
import { useRefusal } from "../session.ts";

interface Key {
  name: string;
  kind: string;
  doc?: string;
  choices?: string[];
  default?: string | number | boolean;
  required?: boolean;
  secret?: boolean;
}
interface Description {
  pid: string;
  summary: string;
  factory: boolean;
  keys: Key[];
}
interface Config {
  pid: string;
  factoryPid?: string;
  file: string;
  properties: Record<string, string>;
  problem?: Problem;
}

const MASK = "********";

/** The described keys, spelt as the file spells them, and then the file's other keys. */
function keysOf(described: readonly Key[], written: readonly string[]): Key[] {
  const own = described.map((key) => ({
    ...key,
    name: written.find((name) => name.toLowerCase() === key.name.toLowerCase()) ?? key.name,
  }));
  return [
    ...own,
    ...written.filter((name) => !own.some((key) => key.name === name)).map((name) => ({ name, kind: "text" })),
  ];
}

interface SettingProps {
  of: Key;
  value: string;
  masked: boolean;
  changed: boolean;
  onInput: (value: string) => void;
}

function Setting({ of: key, value, masked, changed, onInput }: SettingProps): VNode {
  const { name, kind, doc, required, secret, default: preset = "" } = key;
  const choices = kind === "flag" ? ["true", "false"] : key.choices;
  const shared = {
    id: `key ${name}`,
    value,
    onInput: (event: Event) => onInput((event.currentTarget as HTMLInputElement).value),
  };
  const hidden = (secret || masked) && !value.startsWith("${");
  const control = (): VNode => {
    if (choices) {
      return (
        <select {...shared}>
          <option value="">{preset === "" ? "Not set" : `Default (${preset})`}</option>
          {[...new Set([...choices, value])].filter(Boolean).map((choice) => (
            <option>{choice}</option>
          ))}
        </select>
      );
    }
    if (value.includes("\n")) return <textarea {...shared} rows={3} />;
    return (
      <input
        {...shared}
        type={hidden ? "password" : "text"}
        placeholder={String(preset)}
        autocomplete={hidden ? "new-password" : "off"}
        spellcheck={false}
      />
    );
  };
  return (
    <div class={`setting ${changed ? "edited" : ""}`}>
      <div>
        <label for={shared.id}>
          <code>{name}</code>
          {required && <small class="muted"> required</small>}
        </label>
        {doc && <p class="muted">{doc}</p>}
      </div>
      {control()}
    </div>
  );
}

function Form({
  pid,
  config,
  description,
}: {
  pid: string;
  config: Config | undefined;
  description: Description | undefined;
}): VNode {
  const written = new Map(Object.entries(config?.properties ?? {}));
  const [edits, setEdits] = useState<ReadonlyMap<string, string>>(new Map());
  const refusal = useRefusal("config:set");
  const { busy, problem, run } = useWork();
  const edit = (name: string, value: string): void => setEdits(new Map(edits).set(name, value));
  const changes = [...edits].filter(([name, value]) => value !== (written.get(name) ?? ""));
  const save = (event: Event): void => {
    event.preventDefault();
    run(async () => {
      const masked = changes.find(([, value]) => value.includes(MASK));
      if (masked)
        throw new Error(
          `"${masked[0]}" still holds the asterisks that hide its secret. Type the secret again in their place.`,
        );
      const removed = changes.filter(([, value]) => value === "").map(([name]) => `--remove=${name}`);
      await invoke(["config:set", ...removed, "--", pid, ...changes.filter(([, value]) => value !== "").flat()]);
      setEdits(new Map());
      notify(`Saved etc/${pid}.cfg.`);
    });
  };
  const addKey = (event: Event): void => {
    const name = answersOf(event).key!.trim();
    if (!edits.has(name) && !written.has(name)) edit(name, "");
    (event.currentTarget as HTMLFormElement).reset();
    setTimeout(() => document.getElementById(`key ${name}`)?.focus());
  };
  const remove = config && (
    <Action
      label="Delete"
      look="danger"
      ask={`Delete ${config.file}?`}
      command="config:delete"
      words={["--", pid]}
      done={() => `Deleted ${config.file}.`}
    >
      <p>Bundles that read it go back to their defaults, or wait.</p>
    </Action>
  );
  return (
    <Card title={config?.file ?? `etc/${pid}.cfg`} actions={remove}>
      <p class="snapshot muted">
        {description?.summary ?? "No running bundle describes these keys."}{" "}
        {!config && "The file is made when you save."}
      </p>
      <Alert problem={config?.problem} />
      <form id="settings" onSubmit={save}>
        <fieldset disabled={refusal !== undefined}>
          {keysOf(description?.keys ?? [], [...new Set([...written.keys(), ...edits.keys()])]).map((key) => (
            <Setting
              key={key.name}
              of={key}
              value={edits.get(key.name) ?? written.get(key.name) ?? ""}
              masked={written.get(key.name) === MASK}
              changed={changes.some(([name]) => name === key.name)}
              onInput={(value) => edit(key.name, value)}
            />
          ))}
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
          <span class="end muted">{refusal ?? (changes.length > 0 && plural(changes.length, "change"))}</span>
          <button type="button" disabled={edits.size === 0} onClick={() => setEdits(new Map())}>
            Discard
          </button>
          <button class="primary" form="settings" disabled={changes.length === 0} aria-busy={busy}>
            Save
          </button>
        </div>
      </div>
    </Card>
  );
}

export function Configuration({ path: [chosen] }: { path: string[] }): VNode {
  const configs = useCommand<Config[]>(["config:list"], { every: 5000 });
  const descriptions = useCommand<Description[]>(["config:meta"], { every: 5000 }).data;
  const view = (files: Config[]): VNode => {
    const singles = descriptions!.filter(({ factory }) => !factory);
    const factories = descriptions!.filter(({ factory }) => factory);
    const pids = [...new Set([...files, ...singles].map(({ pid }) => pid))].sort();
    const pid = chosen || pids[0] || "serai";
    const description =
      singles.find((one) => one.pid === pid) ?? factories.find((one) => pid.startsWith(`${one.pid}-`));
    return (
      <div class="index">
        <div>
          <nav aria-label="Configurations">
            {[...new Set([...pids, pid])].map((one) => (
              <a href={href("configuration", one)} aria-current={one === pid ? "page" : undefined}>
                {one}
                {files.some((file) => file.pid === one && file.problem) && <small class="bad">refused</small>}
              </a>
            ))}
          </nav>
          <form
            onSubmit={(event) =>
              go(
                "configuration",
                answersOf(event)
                  .pid!.trim()
                  .replace(/\.cfg$/, ""),
              )
            }
          >
            <input
              name="pid"
              aria-label="New configuration"
              placeholder={factories[0] ? `New: ${factories[0].pid}-NAME` : "Name a new one"}
              required
            />
          </form>
        </div>
        <Form key={pid} pid={pid} config={files.find((file) => file.pid === pid)} description={description} />
      </div>
    );
  };
  return (
    <Page
      title="Configuration"
      about="An edit that a bundle refuses leaves the file as it was. An empty field takes the default."
    >
      <Loaded live={descriptions ? configs : {}}>{view}</Loaded>
    </Page>
  );
}
