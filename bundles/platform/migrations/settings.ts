// A bundle's flyway.conf.
import { flag, list, Problem, text, type BundleSource, type Place, type Values } from "caravanserai";
import { parseProperties, readOptions } from "caravanserai/internal";
import { VERSION } from "./versions.ts";

const OPTIONS = {
  dataSource: text({ doc: "The NAME of etc/datasource-NAME.cfg; the only one by default." }),
  table: text({ doc: "The history's table.", default: "flyway_schema_history" }),
  defaultSchema: text({ doc: "The schema of that table, and of what the files make.", aliases: ["schemas"] }),
  baselineOnMigrate: flag({ doc: "Takes a schema that has tables and no history to be at baselineVersion." }),
  baselineVersion: text({ doc: "The last version that such a schema has.", default: "1" }),
  outOfOrder: flag({ doc: "Also applies a new file whose version is below one that is applied." }),
  ignoreMigrationPatterns: list({ doc: "With *:missing, the files of applied versions may be deleted." }),
  placeholderReplacement: flag({ doc: "Whether ${name} is a placeholder.", default: true }),
};

export interface Settings extends Values<typeof OPTIONS> {
  readonly placeholders: ReadonlyMap<string, string>;
  readonly ignoresMissing: boolean;
  /** Where settings are, or would be, written. */
  readonly file: string;
}

function check(
  { baselineVersion, defaultSchema, ignoreMigrationPatterns }: Values<typeof OPTIONS>,
  at: (name: string) => Place,
): void {
  const refuse = (name: string, message: string): never => {
    throw new Problem("OPTION_INVALID", { at: at(name), message });
  };
  if (!VERSION.test(baselineVersion)) refuse("baselineVersion", "baselineVersion must be a version, such as 1 or 2.1.");
  if (defaultSchema?.includes(",")) refuse("schemas", "Name one schema, and make further ones in a migration.");
  if (ignoreMigrationPatterns.some((pattern) => !/^(?:\*|versioned|repeatable):(?:missing|future)$/i.test(pattern)))
    refuse("ignoreMigrationPatterns", "ignoreMigrationPatterns takes *:missing and *:future.");
}

export function readSettings(files: BundleSource, folder: string): Settings {
  const candidates = [`${folder}flyway.conf`, "flyway.conf"];
  const path = candidates.find((candidate) => files.files.includes(candidate));
  const file = files.display(path ?? candidates[0]!);
  const places = new Map<string, Place>();
  const written: [string, string][] = [];
  const placeholders = new Map<string, string>();
  for (const [key, { value, at }] of parseProperties(path === undefined ? "" : files.text(path), file)) {
    const name = key.replace(/^flyway\./, "");
    places.set(name, at);
    if (/^(?:url|user|password|driver)$/i.test(name))
      throw new Problem("OPTION_UNKNOWN", {
        at,
        message: `"${name}" belongs to a data source.`,
        hint: 'Move it to etc/datasource-NAME.cfg, and write "dataSource = NAME" here.',
      });
    if (name.startsWith("placeholders.")) placeholders.set(name.slice("placeholders.".length).toLowerCase(), value);
    else written.push([name, value]);
  }
  const at = (name: string): Place => places.get(name) ?? { file };
  const values = readOptions(OPTIONS, written, { subject: "flyway.conf", at });
  check(values, at);
  const ignoresMissing = values.ignoreMigrationPatterns.some((pattern) => /^(?:\*|versioned):missing$/i.test(pattern));
  return { ...values, placeholders, ignoresMissing, file };
}
