// Bytes, and the ways between them and text: charsets, Base64, hexadecimal, digests and URL encoding.
import { createHash, type Hash } from "node:crypto";
import { encodeLast, encodersFor } from "caravanserai/charsets";
import { decodeText, javaError, toBytes, toText } from "caravanserai/values";
import { Byte, JavaObject, Named, notReproduced } from "../runtime/kinds.ts";
import { madeBytes, textOf } from "../runtime/values.ts";
import { methods, type MethodTable, type ParameterType } from "./signatures.ts";

const DIGESTS = /^(?:MD5|SHA-?1|SHA|SHA-(?:224|256|384|512))$/i;
const CHARSETS = { UTF_8: "UTF-8", ISO_8859_1: "ISO-8859-1", US_ASCII: "US-ASCII" };

export function made(bytes: Buffer): Buffer {
  // A view of its own, so that the message's bytes stay what they were.
  const view = bytes.subarray();
  madeBytes.add(view);
  return view;
}

function checkedCharset(charset: unknown): string {
  encodersFor(String(charset));
  return String(charset);
}

const encode = (text: string, charset = "UTF-8"): Buffer =>
  made(encodeLast(encodersFor(charset, "REPLACE")(charset), text));

function fromBase64(written: string, alphabet: RegExp): Buffer {
  const digits = written.replace(/==?$/, "");
  if (alphabet.test(digits) && digits.length % 4 !== 1) return made(Buffer.from(digits, "base64"));
  throw javaError("IllegalArgumentException", "The text is not Base64.");
}

function fromHex(digits: string): Buffer {
  if (digits.length % 2 === 0 && /^[\da-f]*$/i.test(digits)) return made(Buffer.from(digits, "hex"));
  throw javaError("NumberFormatException", "The text is not hexadecimal.");
}

function toBase64(bytes: Buffer, style: string): string {
  const plain = bytes.toString("base64");
  const spelt = style.includes("url") ? plain.replaceAll("+", "-").replaceAll("/", "_") : plain;
  return style.includes("bare") ? spelt.replace(/=+$/, "") : spelt;
}

function decodeBase64(content: unknown, style: string): Buffer {
  const text = typeof content === "string" ? content : toText(content);
  if (style === "url") return fromBase64(text, /^[\w-]*$/);
  return fromBase64(style === "mime" ? text.replaceAll(/[^a-zA-Z\d+/=]/g, "") : text, /^[a-zA-Z\d+/]*$/);
}

function digestName(name: string): string {
  if (!DIGESTS.test(name)) throw notReproduced(`the digest "${name}" is not among MD5, SHA-1 and SHA-2`);
  return name.replace("-", "").replace(/^sha$/i, "sha1");
}

const digestOf = (content: unknown, name: string): string => createHash(name).update(toBytes(content)).digest("hex");

class MessageDigest extends JavaObject {
  readonly kind = "MessageDigest";
  readonly #name: string;
  #hash: Hash;

  constructor(name: string) {
    super();
    this.#name = name;
    this.#hash = createHash(name);
  }

  update(content: unknown): void {
    this.#hash.update(toBytes(content));
  }

  digest(content: unknown = ""): Buffer {
    this.update(content);
    const result = this.#hash.digest();
    this.#hash = createHash(this.#name);
    return made(result);
  }
}

function urlEncode(text: string, charset?: string): string {
  const escape = (run: string): string => encode(run, charset).toString("hex").toUpperCase().replaceAll(/../g, "%$&");
  return text.replaceAll(/[^\w.* -]+/g, escape).replaceAll(" ", "+");
}

function urlDecode(text: string, charset?: string): string {
  if (/%(?![\da-f]{2})/i.test(text)) throw javaError("IllegalArgumentException", "A % needs two hexadecimal digits.");
  const unescape = (run: string): string => decodeText(Buffer.from(run.replaceAll("%", ""), "hex"), charset);
  return text.replaceAll("+", " ").replaceAll(/(?:%..)+/g, unescape);
}

const types: Record<string, ParameterType> = {
  charset: { kinds: ["String", "Charset"], convert: checkedCharset },
  digest: { kinds: ["String"], convert: digestName },
};

const coder = (kind: string, style: string) => (): Named => new Named(kind, style);

export const BYTE_TABLES: MethodTable[] = [
  methods<string>(
    "String",
    {
      "getBytes(charset?) byte[]": encode,
      "decodeBase64() byte[]": (text) => decodeBase64(text.replaceAll(/\s/g, ""), "basic"),
      "decodeBase64Url() byte[]": (text) => decodeBase64(text, "url"),
      "decodeHex() byte[]": fromHex,
    },
    { types, adapt: textOf },
  ),
  ...["byte[]", "String"].map((kind) =>
    methods(
      kind,
      {
        "md5() String": (content) => digestOf(content, "md5"),
        "sha256() String": (content) => digestOf(content, "sha256"),
        "digest(digest) String": digestOf,
      },
      { types },
    ),
  ),
  methods<unknown>(
    "byte[]",
    {
      "length Integer": (content) => toBytes(content).length,
      "size() Integer": (content) => toBytes(content).length,
      "getAt(int)": (content, index: number) =>
        new Byte(toBytes(content).readInt8(index < 0 ? index + toBytes(content).length : index)),
      "getBytes|readAllBytes() byte[]": (content) => made(toBytes(content)),
      "getText(charset?) String": (content, charset?: string) =>
        charset ? decodeText(toBytes(content), charset) : toText(content),
      "encodeBase64()": (content) => new Named("Writable", toBase64(toBytes(content), "basic")),
      "encodeBase64Url()": (content) => new Named("Writable", toBase64(toBytes(content), "bare url")),
      "encodeHex()": (content) => new Named("Writable", toBytes(content).toString("hex")),
    },
    { types },
  ),
  methods(
    "static String",
    {
      "new(byte[], charset?) String": (_, content: unknown, charset?: string) =>
        charset ? decodeText(toBytes(content), charset) : toText(content),
    },
    { types },
  ),
  methods("static Base64", {
    "getEncoder() Encoder": coder("Encoder", "basic"),
    "getUrlEncoder() Encoder": coder("Encoder", "url"),
    "getDecoder() Decoder": coder("Decoder", "basic"),
    "getUrlDecoder() Decoder": coder("Decoder", "url"),
    "getMimeDecoder() Decoder": coder("Decoder", "mime"),
  }),
  methods<Named>("Encoder", {
    "withoutPadding() Encoder": ({ name }) => new Named("Encoder", `bare ${name}`),
    "encodeToString(byte[]) String": ({ name }, content: unknown) => toBase64(toBytes(content), name),
    "encode(byte[]) byte[]": ({ name }, content: unknown) => encode(toBase64(toBytes(content), name)),
  }),
  methods<Named>("Decoder", { "decode(String) byte[]": ({ name }, content: unknown) => decodeBase64(content, name) }),
  methods(
    "static StandardCharsets",
    Object.fromEntries(Object.entries(CHARSETS).map(([field, name]) => [`${field} Charset`, coder("Charset", name)])),
  ),
  methods("static Charset", { "forName(charset) Charset": (_, name: string) => new Named("Charset", name) }, { types }),
  methods<Named>("Charset", { "name() String": ({ name }) => name }),
  methods(
    "static MessageDigest",
    { "getInstance(digest) MessageDigest": (_, name: string) => new MessageDigest(name) },
    { types },
  ),
  methods<MessageDigest>("MessageDigest", {
    "update(byte[])": (digest, content: unknown) => digest.update(content),
    "digest(byte[]?) byte[]": (digest, content: unknown) => digest.digest(content),
  }),
  methods(
    "static URLEncoder",
    { "encode(text, charset?) String": (_, text: string, charset?: string) => urlEncode(text, charset) },
    { types },
  ),
  methods(
    "static URLDecoder",
    { "decode(text, charset?) String": (_, text: string, charset?: string) => urlDecode(text, charset) },
    { types },
  ),
];
