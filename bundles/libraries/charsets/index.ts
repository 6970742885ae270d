// Text into the bytes of a charset, with no character replaced unasked.
import { choice } from "caravanserai";
import { codePageOf, iconv, isWideCharset, XML_DECLARATION } from "caravanserai/internal";
import { declaring, unsuitable, wellFormed } from "caravanserai/values";

export interface Encoder {
  write(text: string): Buffer;
  end(): Buffer | undefined;
}

export type Unmappable = "REPORT" | "REPLACE" | "IGNORE";

/**
 * Makes the encoder for one text. `name` is what an error calls it, and `isXml` says that it must declare its charset.
 */
export type EncoderMaker = (name: string, isXml?: boolean) => Encoder;

export const unmappableOption = choice(["REPORT", "REPLACE", "IGNORE"], {
  default: "REPORT",
  doc: "A character that the charset lacks fails, becomes `?`, or is dropped.",
});

const UTF8_ENCODER: Encoder = { write: (text) => Buffer.from(wellFormed(text)), end: () => undefined };

function tableEncoder(charset: string, unmappable: Unmappable, name: string): Encoder {
  const codePage = codePageOf(charset);
  const invalidCharHandler = (character: string): string => {
    if (unmappable !== "REPORT") return unmappable === "REPLACE" ? "?" : "";
    const code = character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0");
    throw unsuitable(
      `${name} is not written: ${charset} has no "${character}" (U+${code}).`,
      "Write in another charset, or set charsetUnmappable=REPLACE to write ? in its place.",
      "java.nio.charset.CharacterCodingException",
    );
  };
  let checking: Encoder | undefined;
  return {
    write(text) {
      // With a handler iconv-lite is ten times slower. Text that takes a byte for each character, and reads back the
      // same, needs none.
      const bytes = checking || text.includes("\uFFFD") ? undefined : iconv().encode(text, codePage);
      if (bytes?.length === text.length && iconv().decode(bytes, codePage) === text) return bytes;
      checking ??= iconv().getEncoder(codePage, { invalidCharHandler }) as Encoder;
      return checking.write(text);
    },
    end: () => checking?.end(),
  };
}

/** XML that names no encoding is read as UTF-8, or by its byte order mark. */
function withDeclaration(xml: string, charset: string): string {
  if (XML_DECLARATION.test(xml) || isWideCharset(charset)) return xml;
  const [, start] = /^(<\?xml\s+version\s*=\s*["'][\d.]+["'])/.exec(xml) ?? [];
  if (start !== undefined) return `${start} encoding="${charset}"${xml.slice(start.length)}`;
  return xml.startsWith("<") ? `<?xml version="1.0" encoding="${charset}"?>\n${xml}` : xml;
}

/** Throws at once for a charset that is not known. */
export function encodersFor(charset = "UTF-8", unmappable: Unmappable = "REPORT"): EncoderMaker {
  const isUtf8 = codePageOf(charset) === "utf8";
  return (name, isXml = false) => {
    const encoder = isUtf8 ? UTF8_ENCODER : tableEncoder(charset, unmappable, name);
    let started = false;
    return {
      write(text) {
        if (started || text === "") return encoder.write(text);
        started = true;
        const mustDeclare = !isUtf8 && (isXml || text.startsWith("<?xml "));
        return encoder.write(declaring(mustDeclare ? withDeclaration(text, charset) : text, charset));
      },
      end: () => encoder.end(),
    };
  };
}

/** Encodes a last piece of text, and ends the encoder. */
export function encodeLast(encoder: Encoder, text: string): Buffer {
  const bytes = encoder.write(text);
  const rest = encoder.end();
  return rest?.length ? Buffer.concat([bytes, rest]) : bytes;
}
