// Names of charsets, and what a text says of its own.

import { createRequire } from "node:module";
import type Iconv from "iconv-lite";
import { Problem } from "../api/problem.ts";

/** iconv-lite takes these names as browsers do, for the Windows charsets that extend them. Java means the real ones. */
const STRICT_CODE_PAGES: readonly (readonly [RegExp, string])[] = [
  [/^(iso.?8859.?1|latin.?1|l1|8859_1|cp819|ibm819)$/i, "cp28591"],
  [/^(us.?)?ascii$/i, "cp20127"],
  [/^(iso.?8859.?9|latin.?5)$/i, "cp28599"],
  [/^(iso.?8859.?11|tis.?620)$/i, "cp28601"],
];

/** UTF-32's marks come first, since one of them starts with UTF-16's. */
const BYTE_ORDER_MARKS: readonly (readonly [readonly number[], string])[] = [
  [[0xff, 0xfe, 0, 0], "UTF-32LE"],
  [[0, 0, 0xfe, 0xff], "UTF-32BE"],
  [[0xef, 0xbb, 0xbf], "UTF-8"],
  [[0xff, 0xfe], "UTF-16LE"],
  [[0xfe, 0xff], "UTF-16BE"],
];

/** Gives what stands before the name of the encoding, and that name. */
export const XML_DECLARATION = /^(\s*<\?xml\s[^>]*?encoding\s*=\s*["'])([\w.-]+)/;

/** This many bytes hold a byte order mark or an XML declaration. */
export const HEAD_LENGTH = 200;

let loaded: typeof Iconv | undefined;

/** Loaded on first use: it takes 30 ms, and UTF-8 does not need it. */
export function iconv(): typeof Iconv {
  loaded ??= (createRequire(import.meta.url)("iconv-lite") as { default: typeof Iconv }).default;
  return loaded;
}

export function isUtf8Name(charset: string): boolean {
  return charset === "UTF-8" || /^utf-?8$/i.test(charset);
}

/** In these, not even ASCII is written as ASCII. */
export function isWideCharset(charset: string): boolean {
  return /^(utf-?(16|32)|ucs)/i.test(charset);
}

/** iconv-lite's name for a charset. Throws for one that is not known. */
export function codePageOf(charset: string): string {
  if (isUtf8Name(charset)) return "utf8";
  const codePage = STRICT_CODE_PAGES.find(([names]) => names.test(charset))?.[1] ?? charset;
  if (iconv().encodingExists(codePage) && !/^(hex|base64)$/i.test(codePage)) return codePage;
  throw new Problem("OPTION_INVALID", {
    message: `There is no charset "${charset}".`,
    hint: "Use a name such as UTF-8, ISO-8859-1 or windows-1252.",
  });
}

function markedCharset(head: Uint8Array): string | undefined {
  // Nearly all text starts with a plain character.
  if (head[0]! > 0 && head[0]! < 0xef) return undefined;
  return BYTE_ORDER_MARKS.find(([mark]) => mark.every((byte, index) => head[index] === byte))?.[1];
}

function declaredCharset(head: Uint8Array): string | undefined {
  const mayDeclare = head[0]! <= 0x20 || (head[0] === 0x3c && head[1] === 0x3f);
  if (!mayDeclare) return undefined;
  const start = Buffer.from(head.buffer, head.byteOffset, head.length).toString("latin1", 0, HEAD_LENGTH);
  const declared = XML_DECLARATION.exec(start)?.[2];
  // A declaration that reads as ASCII is not in UTF-16, whatever it says.
  return declared === undefined || isWideCharset(declared) ? undefined : declared;
}

/** A byte order mark wins, then the charset that is stated, then an XML declaration's. Otherwise it is UTF-8. */
export function charsetFor(head: Uint8Array, stated?: string): string {
  return markedCharset(head) ?? stated ?? declaredCharset(head) ?? "UTF-8";
}
