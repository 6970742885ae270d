// The <attachments> and <inlineImages> of email.send.
import { readFile, realpath, stat } from "node:fs/promises";
import { basename, resolve } from "node:path";
import type { MailAttachment } from "caravanserai/camel-mail";
import { budget, isInside, permanent } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { base64Bytes } from "../../message/functions.ts";
import type { Use } from "../connector.ts";
import { marked, tableOf } from "../marked.ts";
import type { Given } from "../parameters.ts";
import { failure } from "./results.ts";

type Fields = Readonly<Record<string, string | undefined>>;
type Attachments = (x: Exchange, given: Given, connection: Given) => Promise<MailAttachment[]>;

const HINT = "Name the folder of such files in <attachmentFolder> of <email.init>.";

/** A path from a message could name any file of this machine, so it must stay in a folder that the author has named. */
function fileReader({ parameters, reading }: Use, name: string): (path: string, connection: Given) => Promise<Buffer> {
  const { base } = reading.ctx.home;
  const written = marked(parameters, name)?.text ?? "";
  const spelledOut = written.split(/[,"]/).map((piece) => piece.trim());
  const ownFolders = spelledOut.flatMap((piece) => /^[^\uE000]+\/(?=[^/]*\uE000)/.exec(piece) ?? []);
  return async (path, { attachmentFolder }) => {
    const real = await realpath(resolve(base, path)).catch(() => undefined);
    const folders = [...ownFolders, ...(attachmentFolder === undefined ? [] : [String(attachmentFolder)])];
    const realFolders = await Promise.all(folders.map((folder) => realpath(resolve(base, folder)).catch(() => "")));
    const isAllowed =
      spelledOut.includes(path) || realFolders.some((folder) => folder && real && isInside(folder, real));
    if (real === undefined || !isAllowed)
      throw permanent(failure("INVALID_CONFIGURATION", `${path} does not exist, or may not be attached. ${HINT}`));
    budget.checkWhole((await stat(real)).size, `The attachment ${path}`);
    return readFile(real);
  };
}

function fieldsOf(row: unknown, ...needed: readonly string[]): Fields {
  const fields = Object(row) as Fields;
  const missing = needed.find((name) => typeof fields[name] !== "string");
  if (missing !== undefined) throw failure("INVALID_CONFIGURATION", `An attachment or image has no "${missing}".`);
  return fields;
}

/** As in WSO2, what can be read as base64 is base64. */
function bytesOf(content: string): Buffer {
  const isBase64 = content.length % 4 === 0 && /^[A-Za-z\d+/]+={0,2}$/.test(content);
  return Buffer.from(content, isBase64 ? "base64" : "utf8");
}

export function readAttachments(use: Use): Attachments {
  const { parameters, init, reading } = use;
  const written = marked(parameters, "attachments")?.text;
  const rowsOf = written?.startsWith("[") === false ? undefined : tableOf(parameters, "attachments");
  const read = fileReader(use, "attachments");
  if (parameters.has("attachments") && written === undefined && init?.has("attachmentFolder") === false)
    reading.warn(parameters.at("attachments"), "A computed <attachments> can name no files.", undefined, HINT);
  return (x, given, connection) => {
    const text = given.attachments?.toString().trim() ?? "";
    if (rowsOf && text.startsWith("[")) {
      const rows = rowsOf(x, given).map((row) => fieldsOf(row, "name", "content"));
      return Promise.resolve(rows.map(({ name, content }) => ({ fileName: name!, body: bytesOf(content!) })));
    }
    const paths = text.split(",").flatMap((path) => path.trim() || []);
    return Promise.all(paths.map(async (path) => ({ fileName: basename(path), body: await read(path, connection) })));
  };
}

export function readImages(use: Use): Attachments {
  const rowsOf = tableOf(use.parameters, "inlineImages");
  const read = fileReader(use, "inlineImages");
  async function imageOf(row: unknown, connection: Given): Promise<MailAttachment> {
    const { contentID: contentId, filePath } = fieldsOf(row, "contentID");
    if (filePath)
      return { contentId: contentId!, fileName: basename(filePath), body: await read(filePath, connection) };
    const { fileName, base64Content } = fieldsOf(row, "fileName", "base64Content");
    return { contentId: contentId!, fileName: fileName!, body: base64Bytes(base64Content!) };
  }
  return (x, given, connection) => Promise.all(rowsOf(x, given).map((row) => imageOf(row, connection)));
}
