/** The attributes by which an element says what it is in JSON. */
export interface Hints {
  /** Whether they are written, and left out of the JSON when they are read. They are always obeyed. */
  readonly isOn: boolean;
  readonly class: string;
  readonly type: string;
  readonly null: string;
}

export function hintsFor(setting: "YES" | "NO" | "WITH_PREFIX"): Hints {
  const prefix = setting === "YES" ? "" : "json_";
  return { isOn: setting !== "NO", class: `${prefix}class`, type: `${prefix}type`, null: `${prefix}null` };
}
