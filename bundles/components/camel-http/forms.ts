// Queries and URL-encoded forms. Their escapes stand for bytes, which the one decoder turns into text or refuses.
import { messageOf } from "caravanserai/internal";
import { HttpRefusal } from "caravanserai/http-server";
import { charsetOfType, decodeText } from "caravanserai/values";

export const MAX_PARAMETERS = 1000;
/** A browser fills a hidden field of this name with the form's charset. */
export const CHARSET_FIELD = "_charset_";
const STATED_CHARSET = /(?:^|&)_charset_=([\w.:-]+)(?:&|$)/;
const DOCUMENT = /^\s*[<{[]/;
const STARTS_WITH_FIELD = /^[\w%+.:$*[\]-]+[=&]/;
const NEEDS_DECODING = /[%+\u0080-\u00ff]/;

export type Field = readonly [name: string, value: string];

export function tooManyParameters(): HttpRefusal {
  return new HttpRefusal(400, `The request has more than ${MAX_PARAMETERS} parameters.`);
}

/** The bytes that text with percent escapes stands for. A stray percent sign stays. */
export function unescaped(text: string): Buffer {
  const byteOf = (_escape: string, hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));
  return Buffer.from(text.replaceAll(/%([\da-f]{2})/gi, byteOf), "latin1");
}

/** `subject` names the bytes in the refusal. */
export function decodeField(bytes: Uint8Array, charset: string | undefined, subject: string): string {
  try {
    return decodeText(bytes, charset ?? "UTF-8");
  } catch (error) {
    throw new HttpRefusal(400, `${subject} cannot be read. ${messageOf(error)}`);
  }
}

function decoded([writtenName, value]: Field, charset: string | undefined): Field {
  const decode = (part: string, subject: string): string =>
    NEEDS_DECODING.test(part) ? decodeField(unescaped(part.replaceAll("+", " ")), charset, subject) : part;
  const name = decode(writtenName, "A parameter's name");
  return [name, decode(value, `The parameter "${name.slice(0, 80)}"`)];
}

/** Each character of `encoded` stands for one byte. */
function readFields(encoded: string, charset: string | undefined): Field[] {
  const isPlain = !NEEDS_DECODING.test(encoded);
  const fields: Field[] = [];
  for (let start = 0; start < encoded.length;) {
    const next = encoded.indexOf("&", start);
    const pair = encoded.slice(start, next < 0 ? encoded.length : next);
    start += pair.length + 1;
    if (pair === "") continue;
    if (fields.length === MAX_PARAMETERS) throw tooManyParameters();
    const mark = pair.indexOf("=");
    const field: Field = mark < 0 ? [pair, ""] : [pair.slice(0, mark), pair.slice(mark + 1)];
    fields.push(isPlain ? field : decoded(field, charset));
  }
  return fields;
}

export function readQuery(query: string): Field[] {
  return readFields(query, query.includes(CHARSET_FIELD) ? STATED_CHARSET.exec(query)?.[1] : undefined);
}

/** curl calls whatever it posts a form. A document or a binary file has no fields, and is not refused for them. */
export function readForm(body: Buffer, contentType: string): Field[] {
  const start = body.toString("latin1", 0, 256);
  if (DOCUMENT.test(start)) return [];
  const encoded = body.toString("latin1");
  try {
    return readFields(encoded, charsetOfType(contentType) ?? STATED_CHARSET.exec(encoded)?.[1]);
  } catch (error) {
    if (STARTS_WITH_FIELD.test(start)) throw error;
    return [];
  }
}
