// Spring Boot reads its settings without being asked, as the container reads a bundle's .cfg.
import { parseAllDocuments } from "yaml";
import { escapeRegExp } from "../../core/internal/index.ts";

/** Spring Boot looks for `${mysql.host}` in the environment too, as MYSQL_HOST, and has a default follow a bare colon. */
export function fromSpringBoot(bytes: Buffer): Buffer {
  const text = bytes.toString("latin1");
  const rewritten = text.replaceAll(/\$\{([\w.-]+)(?::([^{}]*))?\}/g, (_whole, name: string, fallback?: string) => {
    const isKey = new RegExp(String.raw`^\s*${escapeRegExp(name)}\s*[=:]`, "m").test(text);
    const source = isKey ? name : `env:${name.toUpperCase().replaceAll(/\W/g, "_")}`;
    return `\${${source}${fallback === undefined ? "" : `:-${fallback}`}}`;
  });
  return Buffer.from(rewritten, "latin1");
}

function flattened(key: string, value: unknown): [key: string, text: string][] {
  if (typeof value === "string") return [[key, value]];
  if (Array.isArray(value)) return value.flatMap((item, index) => flattened(`${key}[${index}]`, item));
  return Object.entries(value ?? {}).flatMap(([name, inner]) => flattened(key ? `${key}.${name}` : name, inner));
}

const isForProfile = ([key]: [string, string]): boolean =>
  /^spring\.(profiles|config\.activate\.on-profile)(\[|$)/.test(key);
const escapeText = (text: string): string => text.replaceAll("\\", "\\\\").replaceAll("\n", "\\n").replace(/^ /, "\\ ");

/**
 * An application.yml as the lines of an application.properties. `isWhole` is false if it has a part that is malformed,
 * or that is only for some profile.
 */
export function propertiesOfYaml(text: string): { lines: string; isWhole: boolean } {
  // Every value stays as it is spelt, so that 1.10 and 007 do.
  const documents = parseAllDocuments(text, { schema: "failsafe", merge: true, uniqueKeys: false });
  const taken = documents
    .filter(({ errors }) => errors.length === 0)
    .map((document) => flattened("", document.toJS()).filter(([key]) => key !== ""))
    .filter((entries) => !entries.some(isForProfile));
  const lines = [...new Map(taken.flat())].map(
    ([key, value]) => `${key.replaceAll(/[\s=:\\]/g, "\\$&")}=${escapeText(value)}\n`,
  );
  return { lines: lines.join(""), isWhole: taken.length === documents.length };
}
