// The operations of the file connector's versions 2 and 3 that read or write one file.
import { basename, extname, join } from "node:path/posix";
import { integer, text } from "caravanserai";
import type { Found } from "caravanserai/camel-file";
import { charsetOfType, toBytes } from "caravanserai/values";
import { XmlNode } from "caravanserai/xml";
import { withCode } from "../../endpoints/delivery.ts";
import { applyMessageType } from "../../message/convert.ts";
import { base64Bytes, encode } from "../../message/functions.ts";
import { optionalFlag, optionalText } from "../../read/values.ts";
import type { Operation } from "../connector.ts";
import type { Place } from "../file/archives.ts";
import { linesOf } from "../file/reading.ts";
import { contentTypeOf, nameFilter } from "../file/selection.ts";
import { setContent } from "../results.ts";
import { addressedOperation } from "./operation.ts";

const FILE_NOT_FOUND = 90_001;
const REPLACING = { fileExist: "Override" } as const;
const CONTENT = { inputContent: optionalText, encoding: text({ doc: "", default: "UTF-8" }) };
const optionalNumber = integer({ doc: "", min: 0, default: 0 });

async function required({ files, path }: Place): Promise<Found> {
  const found = await files.find(path);
  if (found) return found;
  throw withCode(new Error(`FILE_CONNECTOR:FILE_OR_DIR_NOT_EXIST: ${files.store.prefix}${path}`), FILE_NOT_FOUND);
}

/** A name without an extension is a folder's, and without content a file that exists stays as it is. */
const create = addressedOperation(["filePath"], { ...CONTENT, isBinaryContent: optionalFlag }, async (call) => {
  const { files, path, values, given } = call;
  const written = String(given.inputContent ?? "");
  if (extname(path) === "") await files.makeFolder(path);
  else if (written === "") await files.write(path, "", { fileExist: "Append" });
  else
    await files.write(
      path,
      values.isBinaryContent ? base64Bytes(written) : encode(written, values.encoding),
      REPLACING,
    );
  return true;
});

/** With the `position` of a line that exists, the content becomes a line before that one. */
const append = addressedOperation(["destination"], { ...CONTENT, position: optionalNumber }, async (call) => {
  const { files, path, values, given } = call;
  const content = encode(String(given.inputContent ?? ""), values.encoding);
  await files.exclusively(path, async () => {
    const old = values.position > 0 ? await files.find(path) : undefined;
    const bytes = old ? toBytes(await files.content(old)).toString("latin1") : "";
    const lines = bytes.split(/(?<=\n)/).filter(Boolean);
    if (!old || values.position > lines.length) return files.write(path, content, { fileExist: "Append" });
    lines.splice(values.position - 1, 0, `${content.toString("latin1")}\n`);
    return files.write(path, Buffer.from(lines.join(""), "latin1"), REPLACING);
  });
  return true;
});

const send = addressedOperation(["address"], { append: optionalFlag }, async ({ x, files, path, values }) => {
  const message = x.copy();
  applyMessageType(message);
  const target = (await files.find(path))?.isFile === false ? join(path, "response.xml") : path;
  const fileExist = values.append ? "Append" : "Override";
  await files.exclusively(target, () => files.write(target, message.body ?? "", { fileExist }));
  return true;
});

const read = addressedOperation(
  ["source"],
  {
    contentType: optionalText,
    filePattern: optionalText,
    numberOfLinesToSkip: optionalNumber,
    streaming: optionalFlag,
  },
  async (call) => {
    const { x, files, values } = call;
    const named = await required(call);
    const candidates = named.isFile ? [named] : (await files.children(named.path)).filter(({ isFile }) => isFile);
    if (candidates.length === 0) throw new Error(`The folder ${named.path} has no file to read.`);
    const file = named.isFile ? named : candidates.find(nameFilter(values.filePattern));
    x.properties.set("readingFileName", file && basename(file.path));
    if (!file) return undefined;
    const type = values.contentType ?? contentTypeOf(file) ?? "application/octet-stream";
    const content = await files.exclusively(file.path, () => files.snapshot(file));
    const rest = { first: values.numberOfLinesToSkip + 1, last: Infinity, charset: charsetOfType(type) };
    if (rest.first === 1) setContent(x, content, type);
    else setContent(x, await linesOf(content, rest, file.path), type.split(";")[0]!);
    return undefined;
  },
);

async function readLines(place: Place, first: number, last: number, type: string): Promise<string> {
  const file = await required(place);
  return linesOf(await place.files.content(file), { first, last, charset: charsetOfType(type) }, file.path);
}

const readSpecifiedLines = addressedOperation(
  ["source"],
  { contentType: text({ doc: "", default: "text/plain" }), start: optionalNumber, end: optionalNumber },
  async (call) => {
    const { contentType, start, end } = call.values;
    setContent(call.x, await readLines(call, start, end || Infinity, contentType), contentType.split(";")[0]!);
    return undefined;
  },
);

const readALine = addressedOperation(
  ["source"],
  { lineNumber: integer({ doc: "Counted from 1.", min: 1, required: true }) },
  async (call) => {
    const { lineNumber } = call.values;
    setContent(call.x, await readLines(call, lineNumber, lineNumber, "text/plain"), "text/plain");
    return undefined;
  },
);

export const contentOperations: Record<string, Operation> = {
  create,
  append,
  send,
  read,
  readSpecifiedLines,
  readALine,
  isFileExist: addressedOperation(["source"], {}, async ({ files, path }) =>
    XmlNode.element("fileExist", "", String((await files.find(path)) !== undefined)),
  ),
  getSize: addressedOperation(["source"], {}, async (place) =>
    XmlNode.element("fileSize", "", String((await required(place)).size)),
  ),
};
