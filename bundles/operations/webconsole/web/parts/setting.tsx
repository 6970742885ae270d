import type { VNode } from "preact";

export interface Key {
  name: string;
  kind: string;
  doc?: string;
  aliases?: string[];
  choices?: string[];
  default?: string | number | boolean;
  required?: boolean;
  secret?: boolean;
}

export const MASK = "********";

/** The keys of the file that mean this setting. The last one is in force. */
export function spellingsOf({ name, aliases = [] }: Key, written: readonly string[]): string[] {
  const names = [name, ...aliases].map((spelling) => spelling.toLowerCase());
  return written.filter((key) => names.includes(key.toLowerCase()));
}

interface SettingProps {
  of: Key;
  /** As the listing has it, with secrets masked. */
  saved: string;
  /** What was typed, if anything. Empty text removes the key. */
  edit: string | undefined;
  onEdit: (value: string | undefined) => void;
}

/** A secret that is set. Its field starts empty, so that no part of the mask can be saved in its place. */
function SavedSecret({ of: { name }, edit, onEdit }: SettingProps): VNode {
  const isRemoved = edit === "";
  return (
    <div class="secret">
      <input
        id={`key ${name}`}
        type="password"
        autocomplete="new-password"
        placeholder={isRemoved ? "Removed when you save" : "Set. Type to replace it"}
        value={edit ?? ""}
        onInput={(event) => onEdit(event.currentTarget.value || undefined)}
      />
      <button type="button" onClick={() => onEdit(isRemoved ? undefined : "")}>
        {isRemoved ? "Keep" : "Remove"}
      </button>
    </div>
  );
}

function Control({ of: key, saved, edit, onEdit }: SettingProps): VNode {
  const { name, kind, required, secret, default: preset = "" } = key;
  const value = edit ?? saved;
  const choices = kind === "flag" ? ["true", "false"] : key.choices;
  const shared = {
    id: `key ${name}`,
    value,
    required,
    onInput: (event: Event) => onEdit((event.currentTarget as HTMLInputElement).value),
  };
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
  const hidden = secret && !value.startsWith("${");
  return (
    <input
      {...shared}
      type={hidden ? "password" : "text"}
      placeholder={String(preset)}
      autocomplete={hidden ? "new-password" : "off"}
      spellcheck={false}
    />
  );
}

export function Setting(props: SettingProps): VNode {
  const { of: key, saved, edit } = props;
  return (
    <div class={`setting ${edit !== undefined && edit !== saved ? "edited" : ""}`}>
      <div>
        <label for={`key ${key.name}`}>
          <code>{key.name}</code>
          {key.required && <small class="muted"> required</small>}
        </label>
        {key.doc && <p class="muted">{key.doc}</p>}
      </div>
      {saved === MASK ? <SavedSecret {...props} /> : <Control {...props} />}
    </div>
  );
}
