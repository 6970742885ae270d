// file.read
import { basename } from "node:path/posix";
import { choice, integer, type Values } from "caravanserai";
import type { Found } from "caravanserai/camel-file";
import { budget, memoize } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { bodyOf, detached } from "caravanserai/soap";
import { dateFormatter, decodeStream, type LazyBody } from "caravanserai/values";
import type { XmlNode } from "caravanserai/xml";
import { formatOf, formatOfType, parseEnvelope, textOf } from "../../message/envelope.ts";
import { Fragment } from "../../message/fragment.ts";
import { optionalFlag, optionalText, requiredText } from "../../read/values.ts";
import { setContent } from "../results.ts";
import { failure, fileOperation, RETRIES, type Call } from "./operation.ts";
import { RESULT_PLACE, resultPropertyOf } from "./results.ts";
import {
  checkPatterns,
  contentTypeOf,
  existing,
  filterOf,
  FILTERS,
  requireSettled,
  settled,
  SIZE_CHECK,
} from "./selection.ts";

const TIME_PATTERNS = {
  default: "MM/dd/yyyy HH:mm:ss",
  simple: "yyyy-MM-dd HH:mm:ss",
  iso8601: "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
};
const MODES = ["Complete File", "Starting From Line", "Up To Line", "Between Lines", "Specific Line"] as const;
const lineNumber = integer({ doc: "", min: 0, default: 0 });

const OPTIONS = {
  path: requiredText("The file, or the folder to take the first file from."),
  filePattern: optionalText,
  readMode: choice([...MODES, "Metadata Only"], { doc: "", default: "Complete File" }),
  metadataOutputFormat: choice(["default", "simple", "iso8601", "unix"], { doc: "", default: "default" }),
  startLineNum: lineNumber,
  endLineNum: lineNumber,
  lineNum: lineNumber,
  contentType: optionalText,
  encoding: optionalText,
  // A large file is always streamed, and a file is always read under its lock.
  enableStreaming: optionalFlag,
  enableLock: optionalFlag,
  ...RESULT_PLACE,
  ...FILTERS,
  ...SIZE_CHECK,
  ...RETRIES,
};

type Reading = Call<typeof OPTIONS>;

/** Counted from 1. */
interface Lines {
  readonly first: number;
  readonly last: number;
  readonly charset: string | undefined;
}

const formatterOf = memoize((pattern) => dateFormatter(pattern));

export function chunksOf(content: Buffer | LazyBody): AsyncIterable<Buffer> | Iterable<Buffer> {
  return Buffer.isBuffer(content) ? [content] : content.stream();
}

async function fileToRead(call: Reading, named: Found): Promise<Found> {
  if (named.isFile) return requireSettled(call, named);
  const wanted = filterOf(call.values, call.values.filePattern);
  const children = await call.files.children(named.path);
  const [first] = await settled(
    call,
    children.filter((child) => child.isFile && (wanted?.(child) ?? true)),
  );
  if (!first) throw new Error(`The folder ${named.path} has no file to read.`);
  return first;
}

function attributesOf({ files, values }: Reading, file: Found, named: Found): Record<string, string> {
  const name = basename(file.path);
  const format = values.metadataOutputFormat;
  const modified = Math.floor(file.modified);
  return {
    FILE_LAST_MODIFIED_TIME:
      format === "unix" ? String(modified) : formatterOf(TIME_PATTERNS[format])(new Date(modified)),
    FILE_IS_DIR: "false",
    FILE_PATH: named.isFile ? values.path : `${values.path}/${name}`,
    FILE_URL: (files.store.prefix || "file://") + file.path,
    FILE_NAME: name,
    FILE_NAME_WITHOUT_EXTENSION: name.split(".")[0]!,
    FILE_SIZE: String(file.size),
  };
}

function linesWanted({ readMode, startLineNum, endLineNum, lineNum, encoding }: Values<typeof OPTIONS>): Lines {
  const ranges: Record<string, [number, number]> = {
    "Starting From Line": [startLineNum, Infinity],
    "Up To Line": [1, endLineNum],
    "Between Lines": [startLineNum, endLineNum],
    "Specific Line": [lineNum, lineNum],
  };
  const [first, last] = ranges[readMode]!;
  if (first < 1 || last < first)
    throw failure("INVALID_CONFIGURATION", `The mode "${readMode}" needs its lines' numbers, counted from 1.`);
  return { first, last, charset: encoding };
}

export async function linesOf(
  content: Buffer | LazyBody,
  { first, last, charset }: Lines,
  name: string,
): Promise<string> {
  let line = 1;
  let kept = "";
  for await (const text of decodeStream(chunksOf(content), charset, name)) {
    for (const piece of text.split(/(?<=\n)/)) {
      if (line >= first && line <= last) kept += piece;
      if (piece.endsWith("\n")) line++;
    }
    budget.checkWhole(kept.length, `The lines of ${name}`);
    if (line > last) break;
  }
  return kept.replaceAll("\r\n", "\n").replace(/\n$/, "");
}

async function readInto(message: Exchange, call: Reading, file: Found): Promise<void> {
  const { files, values } = call;
  const content = await files.exclusively(file.path, () => files.snapshot(file));
  const isWhole = values.readMode === "Complete File";
  const type = values.contentType ?? contentTypeOf(file) ?? (isWhole ? "application/octet-stream" : "text/plain");
  const statesCharset = isWhole && values.encoding !== undefined && formatOfType(type) !== "binary";
  const body = isWhole ? content : await linesOf(content, linesWanted(values), file.path);
  setContent(message, body, statesCharset ? `${type.split(";")[0]}; charset=${values.encoding}` : type);
}

/** As in WSO2, text and bytes come inside their `<text>` or `<binary>` element. */
function asValue(message: Exchange): XmlNode | Fragment | string {
  if (formatOf(message) === "json") return new Fragment("json", textOf(message));
  const [payload] = bodyOf(parseEnvelope(message)).elements;
  return payload ? detached(payload) : "";
}

export const read = fileOperation({
  name: "read",
  options: OPTIONS,
  check: checkPatterns,
  async run(call) {
    const { x, files, values, given } = call;
    const named = await existing(files, values.path);
    const file = await fileToRead(call, named);
    const attributes = attributesOf(call, file, named);
    const hasVariable = given.responseVariable !== undefined;
    if (!hasVariable) for (const [name, value] of Object.entries(attributes)) x.properties.set(name, value);
    if (values.readMode === "Metadata Only") return { ...call.done(), attributes };
    const property = resultPropertyOf(given);
    const becomesBody = hasVariable ? /^true$/i.test(String(given.overwriteBody)) : property === undefined;
    const message = becomesBody ? x : x.copy();
    await readInto(message, call, file);
    if (becomesBody) return { attributes };
    const value = asValue(message);
    if (hasVariable) return { payload: value instanceof Fragment ? value : value.toString(), attributes };
    x.properties.set(property!, value);
    return undefined;
  },
});
