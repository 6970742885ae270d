import { clock, didYouMean, parseDuration } from "caravanserai/internal";
import type { RouteExchange } from "../runtime/exchange.ts";
import { readProperty, readVariable } from "../runtime/variables.ts";
import { isNothing, isNumeric, dateFormatter, javaError, toText } from "caravanserai/values";
import { invalid, type Nested, type Read } from "./syntax.ts";

const header =
  (name: string): Read =>
  (x) =>
    x.headers.get(name);
const fromName =
  (read: Read, take: (name: string) => string | null): Read =>
  (x) =>
    isNothing(read(x)) ? null : take(toText(read(x)));
const name = header("CamelFileName");
const baseName = fromName(name, (path) => path.replace(/^.*[\\/]/, ""));
const onlyName: Read = (x) => x.headers.get("CamelFileNameOnly") ?? baseName(x);
const ALL_EXTENSIONS = /\.([^\\/]*)$/;
const LAST_EXTENSION = /\.([^.\\/]*)$/;
const extension = (pattern: RegExp): Read => fromName(name, (path) => pattern.exec(path)?.[1] ?? null);
const without = (read: Read, pattern: RegExp): Read => fromName(read, (path) => path.replace(pattern, ""));

const FILE_FUNCTIONS = new Map<string, Read>(
  Object.entries({
    name,
    "name.noext": without(name, ALL_EXTENSIONS),
    "name.noext.single": without(name, LAST_EXTENSION),
    "name.ext": extension(ALL_EXTENSIONS),
    ext: extension(ALL_EXTENSIONS),
    "name.ext.single": extension(LAST_EXTENSION),
    onlyname: onlyName,
    "onlyname.noext": without(onlyName, ALL_EXTENSIONS),
    "onlyname.noext.single": without(onlyName, LAST_EXTENSION),
    parent: header("CamelFileParent"),
    path: header("CamelFilePath"),
    absolute: header("CamelFileAbsolute"),
    "absolute.path": header("CamelFileAbsolutePath"),
    length: header("CamelFileLength"),
    size: header("CamelFileLength"),
    modified: header("CamelFileLastModified"),
  }),
);

export function fileFunction(part: string): Read {
  const read = FILE_FUNCTIONS.get(part);
  if (!read) throw invalid(`Simple has no function "file:${part}".`, didYouMean(part, FILE_FUNCTIONS.keys()));
  return read;
}

function dateSource(command: string): Read {
  if (command === "now" || command === "millis" || command === "exchangeCreated") return () => clock.now();
  if (command === "file") return header("CamelFileLastModified");
  const [, kind, key = ""] = /^(?:in\.|out\.)?(headers?|property|exchangeProperty|variable)\.(.+)$/.exec(command) ?? [];
  if (!kind)
    throw invalid(
      `"${command}" is not a source of dates.`,
      "Use now, file, header.NAME, exchangeProperty.NAME or variable.NAME.",
    );
  return kind.startsWith("header") ? header(key) : (x) => (kind === "variable" ? readVariable : readProperty)(x, key);
}

/** `written` is a source with offsets, such as `now-1h30m`. */
function dateReader(written: string): Read<Date> {
  const [, command = "", offsets = ""] = /^(.*?)((?:[+-]\d[\da-z]*)*)$/.exec(written)!;
  const offset = [...offsets.matchAll(/([+-])(\w+)/g)].reduce(
    (sum, [, sign, amount]) => sum + (sign === "-" ? -1 : 1) * parseDuration(amount!),
    0,
  );
  const read = dateSource(command);
  return (x) => {
    const value = read(x);
    if (value instanceof Date || isNumeric(value)) return new Date(Number(value) + offset);
    throw javaError("IllegalArgumentException", `${command} holds no date.`);
  };
}

export function dateFunction(
  command: string,
  pattern: string | undefined,
  zone: string | undefined,
  nested: Nested,
): Read {
  const source = nested.derive(command, dateReader);
  const date = (x: RouteExchange): Date => source(x)(x);
  if (pattern === undefined) return command === "millis" ? (x) => date(x).getTime() : date;
  const format = nested.derive(`${zone ?? ""}\n${pattern}`, (both) => {
    const cut = both.indexOf("\n");
    return dateFormatter(both.slice(cut + 1), both.slice(0, cut) || undefined);
  });
  return (x) => format(x)(date(x));
}
