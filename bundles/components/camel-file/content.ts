import { Problem } from "caravanserai";
import { isLazyBody, statedCharset, textChunks, toText } from "caravanserai/camel-core";
import { encodeLast, encodersFor, type Encoder } from "caravanserai/charsets";
import type { Exchange } from "caravanserai/routes";
import type { FileOptions } from "./options.ts";
import type { Content } from "./store.ts";

export function notWritten(message: string, hint?: string): Error {
  const javaClass = "org.apache.camel.component.file.GenericFileOperationFailedException";
  return Object.assign(new Problem("FILE_NOT_WRITTEN", { message, hint }), { javaClass });
}

/** Makes what is written for a body. Bytes pass as they are, unless the endpoint names a charset that they are not in. */
export async function contentMaker(options: FileOptions): Promise<(x: Exchange, name: string) => Content> {
  const makeEncoder = await encodersFor(options.charset, options.charsetUnmappable);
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
    if (!isLazyBody(body) && !(body instanceof Uint8Array)) return finish(makeEncoder(name), toText(body));
    const own = statedCharset(x) ?? "utf-8";
    if (options.charset !== undefined && options.charset.toLowerCase() !== own.toLowerCase())
      return { stream: () => recode(x, makeEncoder(name)) };
    if (ending !== "") return { stream: () => withEnding(x.stream(), makeEncoder(name)) };
    return isLazyBody(body) ? body : x.bytes();
  };
}
