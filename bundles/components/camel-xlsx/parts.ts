// The XML parts of a workbook, read as events, since a sheet may be far larger than memory.
import { Problem } from "caravanserai";
import { messageOf, type ZipEntry } from "caravanserai/internal";
import { decodeStream } from "caravanserai/values";
import type * as Saxes from "saxes";

export const CODE = "XLSX_MALFORMED";
/** Of XML, for one row or one shared string. */
const MAX_ITEM_LENGTH = 32 * 1024 * 1024;

let saxes: Promise<typeof Saxes> | undefined;

export type Attributes = Readonly<Record<string, string | undefined>>;

/** Elements are named without their prefix, which differs between the programs that write workbooks. */
export interface PartHandler {
  open(name: string, attributes: Attributes): void;
  close?(name: string): void;
  text?(text: string): void;
}

export function unreadableWorkbook(file: string, reason: string, hint?: string): Problem {
  return new Problem(CODE, { at: { file }, message: `The workbook cannot be read: ${reason}.`, hint });
}

export const localName = (name: string): string => name.slice(name.indexOf(":") + 1);

/** Feeds a part to the handler, and yields after each piece. */
export async function* scanPart(entry: ZipEntry, file: string, handler: PartHandler): AsyncIterable<void> {
  saxes ??= import("saxes");
  const { SaxesParser } = await saxes;
  const parser = new SaxesParser({ position: false });
  let itemLength = 0;
  parser.on("opentag", (tag) => {
    const name = localName(tag.name);
    if (name === "row" || name === "si") itemLength = 0;
    handler.open(name, tag.attributes as Attributes);
  });
  parser.on("closetag", ({ name }) => handler.close?.(localName(name)));
  parser.on("text", (text) => handler.text?.(text));
  parser.on("cdata", (text) => handler.text?.(text));
  parser.on("error", (error) => {
    throw unreadableWorkbook(file, `${entry.name} is damaged (${messageOf(error).replace(/\.$/, "")})`);
  });
  for await (const text of decodeStream(entry.chunks(), undefined, `${file}!${entry.name}`)) {
    if (itemLength > MAX_ITEM_LENGTH) throw unreadableWorkbook(file, `${entry.name} has a row or text of over 32 MB`);
    itemLength += text.length;
    parser.write(text);
    yield;
  }
  parser.close();
}

export async function readPart(entry: ZipEntry, file: string, handler: PartHandler): Promise<void> {
  for await (const _ of scanPart(entry, file, handler));
}

/** Gathers the text of a string, which may be cut into runs of different fonts. */
export class RichText {
  #text = "";
  #inText = false;
  /** Readings of Japanese characters stand beside the text, and are no part of it. */
  #inReading = false;

  open(name: string): void {
    if (name === "rPh") this.#inReading = true;
    this.#inText = name === "t" && !this.#inReading;
  }

  close(name: string): void {
    if (name === "rPh") this.#inReading = false;
    this.#inText = false;
  }

  add(text: string): void {
    if (this.#inText) this.#text += text;
  }

  take(): string {
    const text = this.#text;
    this.#text = "";
    return unescaped(text);
  }
}

/** What XML cannot hold is written as `_x000D_`. */
export function unescaped(text: string): string {
  if (!text.includes("_x")) return text;
  return text.replaceAll(/_x([\da-fA-F]{4})_/g, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
}
