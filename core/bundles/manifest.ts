import { Problem, type Place } from "../api/index.ts";
import { decodeDefinition, didYouMean, messageOf } from "../internal/index.ts";
import { normalRange, normalVersion } from "./versions.ts";

export interface Peer {
  readonly range: string;
  readonly optional: boolean;
}

export interface Manifest {
  readonly name: string;
  readonly version: string;
  readonly description: string;
  readonly activator: string | undefined;
  /** It may import any installed library, as after `dev:dynamic-import`. */
  readonly dynamicImport?: boolean;
  /** The dependencies whose install scripts may run. */
  readonly allowScripts?: readonly string[];
  readonly peers: ReadonlyMap<string, Peer>;
  readonly manifest: Readonly<Record<string, unknown>>;
}

const BUNDLE_KEYS = ["activator", "dynamicImport", "allowScripts"];

/** JSON, with the line of a mistake. Editors' comments and trailing commas are mistakes too, as they are to npm. */
export function parseJson(text: string, file: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const before = text.slice(0, firstBadOffset(text)).split("\n");
    const at = { file, line: before.length, column: before.at(-1)!.length + 1 };
    throw new Problem("JSON_MALFORMED", {
      at,
      message: `The JSON is not well-formed: ${messageOf(error).replace(/( in JSON at position|, (\.\.\.)?")[^]*/, "")}.`,
    });
  }
}

/** V8 gives no position for some mistakes, so this finds the longest start of the text that is merely unfinished. */
function firstBadOffset(text: string): number {
  const unfinished = (length: number): boolean => {
    try {
      JSON.parse(text.slice(0, length));
      return true;
    } catch (error) {
      return /end of JSON/.test(messageOf(error)) || Number(/position (\d+)/.exec(messageOf(error))?.[1]) >= length;
    }
  };
  let good = 0;
  let bad = text.length + 1;
  while (bad - good > 1) {
    const middle = (good + bad) >> 1;
    if (unfinished(middle)) good = middle;
    else bad = middle;
  }
  return good;
}

/** The place of the first mention of a quoted word. */
export function placeInJson(text: string, file: string, word: string): Place {
  const offset = text.indexOf(JSON.stringify(word));
  return offset < 0 ? { file } : { file, line: text.slice(0, offset).split("\n").length };
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function readManifest(bytes: Uint8Array, file: string, fallbackName: string): Manifest {
  const text = decodeDefinition(bytes, file);
  const manifest = parseJson(text, file);
  const at = (key: string): Place => placeInJson(text, file, key);
  const refuse = (key: string, message: string, hint?: string): never => {
    throw new Problem("MANIFEST_INVALID", { at: at(key), message, hint });
  };
  if (!isRecord(manifest)) return refuse("", "A package.json holds one object.");
  const textOf = (owner: Record<string, unknown>, key: string): string | undefined =>
    owner[key] == null || typeof owner[key] === "string"
      ? (owner[key] ?? undefined)
      : refuse(key, `"${key}" must be text.`);
  const recordOf = (key: string): Record<string, unknown> => {
    const value = manifest[key] ?? {};
    return isRecord(value) ? value : refuse(key, `"${key}" must be an object.`);
  };
  const bundle = recordOf("bundle");
  const stray = Object.keys(bundle).find((key) => !BUNDLE_KEYS.includes(key));
  if (stray) refuse(stray, `"bundle" has no key "${stray}".`, didYouMean(stray, BUNDLE_KEYS));
  const ranges = recordOf("peerDependencies");
  const meta = recordOf("peerDependenciesMeta");
  // Packages name the container as a peer for its types; it is always there. Types alone are never loaded.
  const loaded = (name: string): boolean => name !== "caravanserai" && !name.startsWith("@types/");
  const peers = [...new Set([...Object.keys(ranges), ...Object.keys(meta)])]
    .filter(loaded)
    .map((name): [string, Peer] => {
      const range = textOf(ranges, name) ?? "*";
      normalRange(range, at(name));
      return [name, { range, optional: (meta[name] as Partial<Peer> | undefined)?.optional === true }];
    });
  recordOf("dependencies");
  const { allowScripts = [] } = bundle;
  const isPackageName = (name: unknown): boolean => typeof name === "string" && /^(@\w[\w.-]*\/)?\w[\w.-]*$/.test(name);
  if (!Array.isArray(allowScripts) || !allowScripts.every(isPackageName)) {
    refuse("allowScripts", '"allowScripts" must be a list of package names.');
  }
  return {
    name: textOf(manifest, "name") || fallbackName,
    version: normalVersion(textOf(manifest, "version") ?? "0.0.0", at("version")),
    description: textOf(manifest, "description") ?? "",
    activator: textOf(bundle, "activator")?.replace(/^\.\//, ""),
    dynamicImport: bundle.dynamicImport === true,
    allowScripts: allowScripts as string[],
    peers: new Map(peers),
    manifest,
  };
}
