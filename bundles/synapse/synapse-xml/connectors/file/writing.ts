// file.write
import { basename, dirname, join } from "node:path/posix";
import { choice, integer, text } from "caravanserai";
import type { Found } from "caravanserai/camel-file";
import { zipped } from "caravanserai/camel-zipfile";
import { isBytes, isLazyBody, keepStream, toBytes, toContent, type LazyBody } from "caravanserai/values";
import { applyMessageType } from "../../message/convert.ts";
import { base64Bytes, encode } from "../../message/functions.ts";
import { axis2 } from "../../message/state.ts";
import { optionalFlag, optionalText, requiredText } from "../../read/values.ts";
import { warnOfOverruled } from "../overruled.ts";
import { failure, fileOperation, RETRIES, type Call } from "./operation.ts";
import { chunksOf } from "./reading.ts";
import { RESULT_PLACE } from "./results.ts";
import { requireSettled, SIZE_CHECK } from "./selection.ts";

const OPTIONS = {
  filePath: requiredText("The file to write."),
  contentOrExpression: optionalText,
  encoding: text({ doc: "", default: "UTF-8" }),
  mimeType: text({ doc: "", default: "Automatic" }),
  writeMode: choice(["Overwrite", "Append", "Create New"], { doc: "", default: "Overwrite" }),
  appendPosition: integer({ doc: "", min: 0, default: 0 }),
  appendNewLine: optionalFlag,
  compress: optionalFlag,
  updateFilePermission: optionalText,
  enableStreaming: optionalFlag,
  // A file is always written under its lock.
  enableLock: optionalFlag,
  updateLastModified: optionalFlag,
  ...RESULT_PLACE,
  ...SIZE_CHECK,
  ...RETRIES,
};

type Writing = Call<typeof OPTIONS>;
type Content = Buffer | LazyBody;

const NEW_LINE = Buffer.from("\n");

function bodyToWrite({ x, values }: Writing): Content {
  const message = x.copy();
  if (values.mimeType !== "Automatic") axis2.set(message, "messageType", values.mimeType);
  if (!values.enableStreaming) applyMessageType(message);
  const { body } = message;
  if (isLazyBody(body)) return body;
  return isBytes(body) ? toBytes(body) : encode(toContent(body ?? ""), values.encoding);
}

async function contentOf(call: Writing): Promise<Content> {
  const { x, values, given } = call;
  const endsLine = values.appendNewLine && !values.enableStreaming;
  const written = given.contentOrExpression?.toString();
  if (written !== undefined && values.mimeType === "application/binary") return base64Bytes(written);
  if (written !== undefined) return encode(endsLine ? `${written}\n` : written, values.encoding);
  const body = bodyToWrite(call);
  async function* withLineBreak(): AsyncIterable<Buffer> {
    yield* chunksOf(body);
    yield NEW_LINE;
  }
  return endsLine && !values.compress ? keepStream(withLineBreak(), x) : body;
}

/** As in WSO2, the content goes to the end of a line, by default the last, and the file then ends with a line break. */
function addedToLine(old: Buffer, content: Buffer, position: number): Buffer {
  const whole = old.at(-1) === NEW_LINE[0] ? old : Buffer.concat([old, NEW_LINE]);
  let end = position === 0 ? whole.length - 1 : whole.indexOf(NEW_LINE);
  for (let line = 1; line < position && end < whole.length - 1; line++) end = whole.indexOf(NEW_LINE, end + 1);
  if (whole[end - 1] === "\r".charCodeAt(0)) end--;
  return Buffer.concat([whole.subarray(0, end), content, whole.subarray(end)]);
}

const sizeOf = (content: Content): number => (Buffer.isBuffer(content) ? content.length : (content.size ?? 0));

/** Gives the number of bytes written. */
async function writeOver(call: Writing, path: string, old: Found | undefined): Promise<number> {
  const { x, files, values, given } = call;
  const chmod = values.updateFilePermission;
  const content = await contentOf(call);
  if (values.writeMode !== "Append") {
    const entry = { name: basename(values.filePath), content: isLazyBody(content) ? () => content.stream() : content };
    const packed = values.compress ? await keepStream(zipped([entry]), x) : content;
    await files.write(path, packed, { fileExist: values.writeMode === "Overwrite" ? "Override" : "Fail", chmod });
    return sizeOf(content);
  }
  if (!old) throw failure("ILLEGAL_PATH", `${path} does not exist, so nothing can be appended to it.`);
  if (given.contentOrExpression === undefined) {
    await files.write(path, content, { fileExist: "Append", chmod });
    return sizeOf(content);
  }
  const position = values.enableStreaming ? 0 : values.appendPosition;
  const whole = addedToLine(toBytes(await files.content(old)), toBytes(content), position);
  await files.write(path, whole, { fileExist: "Override", chmod });
  return whole.length;
}

export const write = fileOperation({
  name: "write",
  options: OPTIONS,
  check({ parameters, reading }) {
    warnOfOverruled(parameters, reading, {
      updateLastModified: ["a file always gets the time of its writing", /true/i],
    });
  },
  async run(call) {
    const { files, values } = call;
    const { filePath, compress, writeMode } = values;
    if (compress && writeMode === "Append") throw failure("INVALID_CONFIGURATION", "A zip file cannot be appended to.");
    if (filePath.endsWith("/")) throw failure("ILLEGAL_PATH", `${filePath} names no file.`);
    const named = await files.locate(filePath);
    const path = compress ? join(dirname(named), `${basename(named).split(".")[0]}.zip`) : named;
    const writtenBytes = await files.exclusively(path, async () => {
      const old = await files.find(path);
      if (old?.isFile === false) throw failure("ILLEGAL_PATH", `${path} is a folder.`);
      if (old && writeMode === "Create New") throw new Error(`${path} exists already.`);
      return writeOver(call, path, old && (await requireSettled(call, old)));
    });
    return call.done(writtenBytes === 0 ? {} : { writtenBytes });
  },
});
