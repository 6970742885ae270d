import { Problem } from "caravanserai";
import { isLazyBody, statedCharset, textChunks, toText } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import type { FileOptions } from "./options.ts";
import { refuseOption } from "./plan.ts";
import type { Content } from "./store.ts";

interface Encoder {
  write(text: string): Buffer;
  end(): Buffer | undefined;
}

/** iconv-lite takes these names as browsers do, for the Windows charsets that extend them. Their code pages are the real ones. */
const STRICT_CODE_PAGES: readonly (readonly [RegExp, string])[] = [
  [/^(iso.?8859.?1|latin.?1|l1|8859_1|cp819|ibm819)$/i, "cp28591"],
  [/^(us.?)?ascii$/i, "cp20127"],
  [/^(iso.?8859.?9|latin.?5)$/i, "cp28599"],
  [/^(iso.?8859.?11|tis.?620)$/i, "cp28601"],
];
const isUtf8 = (charset: string): boolean => /^utf-?8$/i.test(charset);
const UTF8_ENCODER: Encoder = { write: (text) => Buffer.from(text), end: () => undefined };

async function encoderMaker({ charset, charsetUnmappable }: FileOptions): Promise<(name: string) => Encoder> {
  if (charset === undefined || isUtf8(charset)) return () => UTF8_ENCODER;
  const { default: iconv } = await import("iconv-lite");
  if (!iconv.encodingExists(charset)) refuseOption(`Text cannot be written in the charset "${String(charset)}".`, "Use a name such as UTF-8, ISO-8859-1 or windows-1252.");
  const encoding = STRICT_CODE_PAGES.find(([names]) => names.test(charset))?.[1] ?? charset;
  return (name) => {
    const invalidCharHandler = (character: string): string => {
      if (charsetUnmappable !== "REPORT") return charsetUnmappable === "REPLACE" ? "?" : "";
      const code = `U+${character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0")}`;
      const hint = "Write in another charset, or set charsetUnmappable=REPLACE to write ? in its place.";
      throw notWritten(`${name} is not written: ${charset} has no "${character}" (${code}).`, hint, "java.nio.charset.CharacterCodingException");
    };
    return iconv.getEncoder(encoding, { invalidCharHandler }) as Encoder;
  };
}

export function notWritten(message: string, hint?: string, javaClass = "org.apache.camel.component.file.GenericFileOperationFailedException"): Error {
  return Object.assign(new Problem("FILE_NOT_WRITTEN", { message, hint }), { javaClass });
}

/** Makes what is written for a body. Bytes pass as they are, unless the endpoint names a charset that they are not in. */
export async function contentMaker(options: FileOptions): Promise<(x: Exchange, name: string) => Content> {
  const makeEncoder = await encoderMaker(options);
  const ending = options.fileExist === "Append" ? (options.appendChars ?? "").replaceAll("\\n", "\n").replaceAll("\\r", "\r").replaceAll("\\t", "\t") : "";
  const finish = (encoder: Encoder, text: string): Buffer => {
    const [bytes, rest] = [encoder.write(text + ending), encoder.end()];
    return rest?.length ? Buffer.concat([bytes, rest]) : bytes;
  };
  async function* recode(x: Exchange, encoder: Encoder): AsyncIterable<Uint8Array> {
    for await (const text of textChunks(x)) yield encoder.write(text);
    yield finish(encoder, "");
  }
  async function* withEnding(bytes: AsyncIterable<Uint8Array>, encoder: Encoder): AsyncIterable<Uint8Array> {
    yield* bytes;
    yield finish(encoder, "");
  }
  return (x, name) => {
    const { body } = x;
    if ((body === null || body === undefined) && !options.allowNullBody) throw notWritten(`${name} is not written: the message has no body.`, "Set allowNullBody=true for an empty file.");
    if (!isLazyBody(body) && !(body instanceof Uint8Array)) return finish(makeEncoder(name), toText(body));
    const own = statedCharset(x) ?? "utf-8";
    if (options.charset !== undefined && options.charset.toLowerCase() !== own.toLowerCase()) return { stream: () => recode(x, makeEncoder(name)) };
    if (ending !== "") return { stream: () => withEnding(x.stream(), makeEncoder(name)) };
    return isLazyBody(body) ? body : x.bytes();
  };
}
