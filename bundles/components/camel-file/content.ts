import { Problem } from "caravanserai";
import { codePageOf } from "caravanserai/internal";
import { encodeLast, encodersFor, type Encoder } from "caravanserai/charsets";
import type { Exchange } from "caravanserai/routes";
import { isBytes, isLazyBody, statedCharset, textChunks, toContent } from "caravanserai/values";
import type { FileOptions } from "./options.ts";
import type { Content } from "./store.ts";

export function notWritten(message: string, hint?: string): Error {
  const javaClass = "org.apache.camel.component.file.GenericFileOperationFailedException";
  return Object.assign(new Problem("FILE_NOT_WRITTEN", { message, hint }), { javaClass });
}

/** Bytes of which nothing is stated pass as UTF-8, since they need not be text at all. */
function isWrittenIn(x: Exchange, charset: string): boolean {
  return codePageOf(statedCharset(x) ?? "UTF-8").toLowerCase() === codePageOf(charset).toLowerCase();
}

/**
 * Makes what is written for a body. Bytes pass as they are, unless the endpoint names a charset that they are not in.
 */
export function contentMaker(options: FileOptions): (x: Exchange, name: string) => Content {
  const makeEncoder = encodersFor(options.charset, options.charsetUnmappable);
  const ending =
    options.fileExist === "Append"
      ? (options.appendChars ?? "").replaceAll("\\n", "\n").replaceAll("\\r", "\r").replaceAll("\\t", "\t")
      : "";
  const finish = (encoder: Encoder, text: string): Buffer => encodeLast(encoder, text + ending);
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
    if ((body === null || body === undefined) && !options.allowNullBody) {
      throw notWritten(`${name} is not written: the message has no body.`, "Set allowNullBody=true for an empty file.");
    }
    const encoder = (): Encoder => makeEncoder(name, /\.xml$/i.test(name) && options.fileExist !== "Append");
    if (!isBytes(body)) return finish(encoder(), toContent(body));
    if (options.charset !== undefined && !isWrittenIn(x, options.charset))
      return { stream: () => recode(x, encoder()) };
    if (ending !== "") return { stream: () => withEnding(x.stream(), encoder()) };
    return isLazyBody(body) ? body : x.bytes();
  };
}
