// One kind of record in fixed width: its line cut into fields, and its fields padded into a line.
import { unsuitable } from "caravanserai/values";
import { BadRecord, bind, type Binding, type FieldSettings } from "./fields.ts";
import { invalidLayout, type Field, type FixedLayout } from "./layout.ts";
import { isNumberField } from "./numbers.ts";
import { recordMaker, textsOf } from "./records.ts";

const SURROGATE = /[\ud800-\udfff]/;

interface Column {
  readonly field: Field;
  readonly start: number;
  readonly length: number;
  readonly padding: string;
}

/** A character past U+FFFF, such as an emoji, takes one place. */
const charactersOf = (text: string): string | string[] => (SURROGATE.test(text) ? Array.from(text) : text);

function stretch(characters: string | string[], start: number, end?: number): string {
  return typeof characters === "string" ? characters.slice(start, end) : characters.slice(start, end).join("");
}

/** A `pos` that lies within the fields before it only gives the order, as in Camel. */
function columnsOf({ fields, paddingChar }: FixedLayout): Column[] {
  let next = 0;
  return fields.map((field) => {
    const { name, length, pos, align, paddingChar: padding = paddingChar } = field;
    if (length === undefined) throw invalidLayout(`The field ${name} has no length.`);
    if (padding.length !== 1) throw invalidLayout(`The paddingChar of the field ${name} is not one character.`);
    if (isNumberField(field) && /\d/.test(padding) && (padding !== "0" || align === "L"))
      throw invalidLayout(`Padding the field ${name} with ${padding} on that side would change its value.`);
    const start = Math.max(pos - 1, next);
    next = start + length;
    return { field, start, length, padding };
  });
}

function unpadded(text: string, { field, padding }: Column): string {
  // The zeros of a number or a date are digits.
  if (field.type === "String" ? !field.trim : padding === "0") return text;
  if (padding === " ") return text.trim();
  let start = 0;
  let end = text.length;
  if (field.align === "R") while (text[start] === padding) start++;
  else while (text[end - 1] === padding) end--;
  return text.slice(start, end);
}

const holding = ({ name }: Field, text: string): string =>
  `The field ${name} holds ${JSON.stringify(text.slice(0, 80))}`;

function padded(text: string, { field, length, padding }: Column): string {
  const characters = charactersOf(text);
  if (/[\r\n]/.test(text))
    throw unsuitable(`${holding(field, text)}, and a line break would end the record.`, "Replace it first.");
  if (characters.length > length) {
    if (field.clip && field.type === "String") return stretch(characters, 0, length);
    const hint = field.type === "String" ? 'Set "clip" on the field to cut it.' : "Make the field longer.";
    throw unsuitable(`${holding(field, text)}, which is longer than its ${length} characters.`, hint);
  }
  const filling = padding.repeat(length - characters.length);
  if (field.align === "L") return text + filling;
  return padding === "0" && isNumberField(field) && text.startsWith("-")
    ? `-${filling}${text.slice(1)}`
    : filling + text;
}

export class FixedRecord {
  readonly length: number;
  readonly #layout: FixedLayout;
  readonly #columns: readonly Column[];
  readonly #bindings: readonly Binding[];
  readonly #make: (texts: readonly string[]) => object;
  /** Editors take the spaces off the end of a line, which is harmless where a text may end there. */
  readonly #shortest: number;

  constructor(layout: FixedLayout, className: string | undefined, settings: FieldSettings) {
    this.#layout = layout;
    this.#columns = columnsOf(layout);
    this.#bindings = layout.fields.map((field) => bind(field, settings));
    this.#make = recordMaker(this.#bindings, className);
    const { field, start, length, padding } = this.#columns.at(-1)!;
    this.length = layout.length ?? start + length;
    if (start + length > this.length)
      throw invalidLayout(`The fields take ${start + length} characters, and the record's length is ${this.length}.`);
    const mayEndEarly =
      layout.length === undefined && field.type === "String" && field.align === "L" && padding === " ";
    this.#shortest = mayEndEarly ? start : this.length;
  }

  read(line: string): object {
    const characters = charactersOf(line);
    const { ignoreMissingChars, ignoreTrailingChars } = this.#layout;
    const isShort = characters.length < this.#shortest && !ignoreMissingChars;
    const isLong =
      characters.length > this.length && !ignoreTrailingChars && stretch(characters, this.length).trim() !== "";
    if (isShort || isLong)
      throw new BadRecord(`the line has ${characters.length} characters, and the layout has ${this.length}`);
    return this.#make(
      this.#columns.map((column) => unpadded(stretch(characters, column.start, column.start + column.length), column)),
    );
  }

  write(record: unknown): string {
    const texts = textsOf(record, this.#bindings);
    const { paddingChar } = this.#layout;
    let line = "";
    let end = 0;
    for (const [index, column] of this.#columns.entries()) {
      line += paddingChar.repeat(column.start - end) + padded(texts[index]!, column);
      end = column.start + column.length;
    }
    return line + paddingChar.repeat(this.length - end);
  }
}
