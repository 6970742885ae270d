// Multipart forms (RFC 7578). Busboy's scanner cuts the parts. Its form layer is not used, since that decodes fields
// with replacement characters, and skips a part that it cannot name without a word.
import { createRequire } from "node:module";
import type { Readable } from "node:stream";
import type * as Busboy from "@fastify/busboy";
import { HttpRefusal } from "caravanserai/http-server";
import { charsetOfType, withCharset } from "caravanserai/values";
import { CHARSET_FIELD, decodeField, MAX_PARAMETERS, tooManyParameters, unescaped, type Field } from "./forms.ts";

const PARAMETER = /;\s*([\w*-]+)\s*=\s*(?:"((?:\\"(?!\s*(?:;|$))|[^"])*)"|([^;]*))/g;
const EXTENDED_VALUE = /^([\w-]+)'[\w-]*'(.*)$/;
/** How browsers write a quote or a line break in a name. */
const BROWSER_ESCAPE = /%(22|0d|0a)/gi;

export interface Attachment {
  readonly field: string;
  readonly fileName: string;
  readonly contentType: string;
  readonly body: Buffer;
}

export interface Part {
  readonly headers: Readonly<Record<string, readonly string[] | undefined>>;
  readonly chunks: Buffer[];
}

let library: typeof Busboy | undefined;

function malformed(why: string): HttpRefusal {
  return new HttpRefusal(400, `The multipart body is malformed: ${why}.`);
}

/** A backslash escapes only a quote, since old browsers send Windows paths as they are. */
export function parametersOf(header: string | undefined): Map<string, string> {
  const parameters = new Map<string, string>();
  for (const [, name, quoted, bare] of (header ?? "").matchAll(PARAMETER))
    parameters.set(name!.toLowerCase(), quoted?.replaceAll('\\"', '"') ?? bare!.trim());
  return parameters;
}

function bufferedIn(stream: Readable): Buffer[] {
  const chunks: Buffer[] = [];
  for (let chunk: unknown = stream.read(); chunk !== null; chunk = stream.read()) chunks.push(chunk as Buffer);
  return chunks;
}

/** The scanner does all its work within the one write, so an expression can read a form without waiting. */
export function cutParts(body: Buffer, boundary: string): Part[] {
  const last = `--${boundary}--`;
  if (!body.includes(`\r\n${last}`) && body.toString("latin1", 0, last.length) !== last)
    throw malformed("it ends before its last boundary");
  library ??= createRequire(import.meta.url)("@fastify/busboy") as typeof Busboy;
  const found: { headers: Part["headers"]; readonly stream: Readable }[] = [];
  const scanner = new library.Dicer({ boundary });
  scanner.on("part", (stream) => {
    const part = { headers: {}, stream };
    // Without a listener for parts, the scanner skips the rest.
    if (found.push(part) > MAX_PARAMETERS) scanner.removeAllListeners("part");
    stream.on("header", (headers) => {
      part.headers = headers;
    });
  });
  scanner.write(body);
  return found.map(({ headers, stream }) => ({ headers, chunks: bufferedIn(stream) }));
}

/** `name*` (RFC 8187) wins over `name`. */
function nameIn(disposition: Map<string, string>, key: string, charset: string | undefined): string | undefined {
  const [, ownCharset, escaped] = EXTENDED_VALUE.exec(disposition.get(`${key}*`) ?? "") ?? [];
  if (escaped !== undefined) return decodeField(unescaped(escaped), ownCharset, `A part's ${key}`);
  const written = disposition.get(key)?.replaceAll(BROWSER_ESCAPE, decodeURIComponent);
  return written && decodeField(Buffer.from(written, "latin1"), charset, `A part's ${key}`);
}

export function contentOf({ headers, chunks }: Part): Buffer {
  const bytes = Buffer.concat(chunks);
  const isBase64 = headers["content-transfer-encoding"]?.[0]?.trim().toLowerCase() === "base64";
  return isBase64 ? Buffer.from(bytes.toString("latin1"), "base64") : bytes;
}

/** The fields and the files of a form, in their order. */
export function multipartEntries(body: Buffer, contentType: string): (Field | Attachment)[] {
  const boundary = parametersOf(contentType).get("boundary");
  if (!boundary) throw malformed("its content type names no boundary");
  const parts = cutParts(body, boundary);
  if (parts.length > MAX_PARAMETERS) throw tooManyParameters();
  const dispositions = parts.map(({ headers }) => parametersOf(headers["content-disposition"]?.[0]));
  const charsetPart = parts[dispositions.findIndex((disposition) => disposition.get("name") === CHARSET_FIELD)];
  const formCharset = (charsetPart && contentOf(charsetPart).toString("latin1")) || charsetOfType(contentType);
  const entries: (Field | Attachment)[] = [];
  for (const [index, part] of parts.entries()) {
    const field = nameIn(dispositions[index]!, "name", formCharset);
    if (field === undefined) throw malformed(`part ${index + 1} has no name`);
    const path = nameIn(dispositions[index]!, "filename", formCharset);
    const type = part.headers["content-type"]?.[0]?.trim();
    const content = contentOf(part);
    // Some clients send a file as bytes without a file's name.
    if (path === undefined && !type?.startsWith("application/octet-stream")) {
      entries.push([field, decodeField(content, charsetOfType(type) ?? formCharset, `The field "${field}"`)]);
    } else {
      const fileName = path?.split(/[/\\]/).at(-1) ?? "";
      entries.push({
        field,
        fileName,
        contentType: type ?? "text/plain",
        body: withCharset(content, charsetOfType(type)),
      });
    }
  }
  return entries;
}

export function readMultipart(body: Buffer, contentType: string): { fields: Field[]; attachments: Attachment[] } {
  const entries = multipartEntries(body, contentType);
  return {
    fields: entries.filter((entry): entry is Field => !("field" in entry)),
    attachments: entries.filter((entry) => "field" in entry),
  };
}
