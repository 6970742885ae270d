// Text into the bytes of a charset, with no character replaced unasked. Node itself can encode only UTF-8, UTF-16 and Latin-1.
import { choice, Problem } from "caravanserai";

export interface Encoder {
  write(text: string): Buffer;
  end(): Buffer | undefined;
}

export type Unmappable = "REPORT" | "REPLACE" | "IGNORE";

export const unmappableOption = choice(["REPORT", "REPLACE", "IGNORE"], {
  default: "REPORT",
  doc: "A character that the charset lacks fails, becomes `?`, or is dropped.",
});

/** iconv-lite takes these names as browsers do, for the Windows charsets that extend them. Their code pages are the real ones. */
const STRICT_CODE_PAGES: readonly (readonly [RegExp, string])[] = [
  [/^(iso.?8859.?1|latin.?1|l1|8859_1|cp819|ibm819)$/i, "cp28591"],
  [/^(us.?)?ascii$/i, "cp20127"],
  [/^(iso.?8859.?9|latin.?5)$/i, "cp28599"],
  [/^(iso.?8859.?11|tis.?620)$/i, "cp28601"],
];
const UTF8_ENCODER: Encoder = { write: (text) => Buffer.from(text), end: () => undefined };

/** Gives a function that makes an encoder for one text. Its `name` is what an error calls that text. */
export async function encodersFor(
  charset: string | undefined,
  unmappable: Unmappable,
): Promise<(name: string) => Encoder> {
  if (charset === undefined || /^utf-?8$/i.test(charset)) return () => UTF8_ENCODER;
  const { default: iconv } = await import("iconv-lite");
  const encoding = STRICT_CODE_PAGES.find(([names]) => names.test(charset))?.[1] ?? charset;
  if (!iconv.encodingExists(encoding)) {
    const hint = "Use a name such as UTF-8, ISO-8859-1 or windows-1252.";
    throw new Problem("OPTION_INVALID", { message: `Text cannot be written in the charset "${charset}".`, hint });
  }
  return (name) => {
    const invalidCharHandler = (character: string): string => {
      if (unmappable !== "REPORT") return unmappable === "REPLACE" ? "?" : "";
      const code = `U+${character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0")}`;
      const hint = "Write in another charset, or set charsetUnmappable=REPLACE to write ? in its place.";
      const problem = new Problem("BODY_UNSUITABLE", {
        message: `${name} is not written: ${charset} has no "${character}" (${code}).`,
        hint,
      });
      throw Object.assign(problem, { javaClass: "java.nio.charset.CharacterCodingException" });
    };
    let checking: Encoder | undefined;
    return {
      write(text) {
        // With a handler iconv-lite is ten times slower. Text that takes a byte for each character, and reads back the same, needs none.
        const bytes = checking || text.includes("\uFFFD") ? undefined : iconv.encode(text, encoding);
        if (bytes?.length === text.length && iconv.decode(bytes, encoding) === text) return bytes;
        return (checking ??= iconv.getEncoder(encoding, { invalidCharHandler }) as Encoder).write(text);
      },
      end: () => checking?.end(),
    };
  };
}

/** Encodes a last piece of text, and ends the encoder. */
export function encodeLast(encoder: Encoder, text: string): Buffer {
  const bytes = encoder.write(text);
  const rest = encoder.end();
  return rest?.length ? Buffer.concat([bytes, rest]) : bytes;
}
