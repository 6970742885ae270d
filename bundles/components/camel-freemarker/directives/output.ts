// What is printed, and how it is escaped and formatted.
import { dateFormatter, isNumeric } from "caravanserai/values";
import { formatMoment, Moment } from "../dates.ts";
import { ExpressionReader, snakeCase } from "../expressions.ts";
import { Markup, markupIn, outputFormat } from "../markup.ts";
import { required } from "../missing.ts";
import { numberFormat } from "../number-formats.ts";
import { enclosed, inSequence, leaf, partOf, placed, type Part, type Setting, type Tag } from "../parts.ts";
import { printing, Run, type Expression, type Formats, type Render } from "../run.ts";
import { Scanner } from "../scanner.ts";
import { printable } from "../values.ts";

export function textPart(text: string, start: number): Part {
  const build = (part: Part): Render => printing(part.text!);
  return { name: "text", start, end: start + text.length, text, children: [], build };
}

/** What the template escapes by its output format, or tells not to escape, only moves the guard's position. */
function guardedPrint(
  tag: Tag,
  { start, end }: Expression,
  read: (run: Run) => unknown,
  textOf: (value: unknown, run: Run) => string,
): Render {
  const { scanner, setting } = tag;
  const guard = setting.guard!;
  const write = guard.writer({ expression: scanner.text.slice(start, end), template: scanner.text });
  const isLeft = setting.isRaw || setting.format.escape !== undefined;
  const print = placed(tag, (value: unknown, run: Run): undefined => {
    let text = textOf(value, run);
    const isOwn = (one: string): boolean => setting.literals.has(one) || run.captured.has(one.trim());
    const isText = !isNumeric(value) && !(value instanceof Markup);
    if (isText && !isLeft) text = write(text, run.position, isOwn);
    run.out += text;
    run.position = guard.after(run.position, text);
  });
  return (run) => print(read(run), run);
}

/** `${…}` */
export function readPrint(tag: Tag): Part {
  const { scanner, setting } = tag;
  const { format, autoEscapes } = setting;
  const written = new ExpressionReader(scanner, setting, false).expression();
  scanner.expect(/\}/y, '"}"');
  const read = required(setting.escapes.reduceRight((value, escape) => escape(value), written));
  const textOf = placed(tag, (given: unknown, run: Run): string => {
    const value = printable(given, run.formats);
    if (typeof value === "string") return autoEscapes ? format.escape!(value) : value;
    return format.name === "undefined" ? value.text : markupIn(format, value);
  });
  if (setting.guard) return partOf(tag, () => guardedPrint(tag, written, read, textOf));
  // The value comes first, since a function that it calls sets `out` aside.
  return partOf(tag, () => (run) => {
    const value = read(run);
    run.out += typeof value === "string" && !autoEscapes ? value : textOf(value, run);
    return undefined;
  });
}

export function compressing(body: Render, isOneLine: (run: Run) => boolean): Render {
  return (run) => {
    const [text, jump, end] = run.capture(body);
    run.position = end;
    const keepsLines = !isOneLine(run);
    run.out += text.trim().replaceAll(/[ \t\r\n]+/g, (gap) => (keepsLines ? (/\r\n?|\n/.exec(gap)?.[0] ?? " ") : " "));
    return jump;
  };
}

const block = (tag: Tag, setting: Partial<Setting>): Part => partOf(tag, inSequence, enclosed(tag, setting));

function literalIn({ scanner, expressions }: Tag): string {
  const { literal, start } = expressions.expression();
  return literal ?? scanner.refuse("This must be a plain string in quotes.", start);
}

/** Its expression is read again for each interpolation, with that in the place of the variable. */
function readEscape(tag: Tag): Part {
  const { scanner, expressions, setting } = tag;
  if (setting.autoEscapes)
    scanner.refuse(`#escape would escape twice, since the output format is ${setting.format.name}.`, tag.start);
  const name = expressions.name();
  scanner.expect(/as\b/y, '"as"');
  const { start } = expressions.expression();
  const escape = (value: Expression): Expression => {
    const again = new Scanner(scanner.text, (position) => scanner.place(position));
    again.position = start;
    return new ExpressionReader(again, { ...setting, alias: [name, value] }, true).expression();
  };
  return block(tag, { escapes: [...setting.escapes, escape] });
}

function readOutputFormat(tag: Tag): Part {
  const name = literalIn(tag);
  const format = tag.scanner.checking(tag.start, () => outputFormat(name));
  const wasTurnedOff = tag.setting.format.escape !== undefined && !tag.setting.autoEscapes;
  return block(tag, { format, autoEscapes: format.escape !== undefined && !wasTurnedOff });
}

function readAutoEscape(tag: Tag): Part {
  if (!tag.setting.format.escape) tag.scanner.refuse("#autoesc needs an output format with markup.", tag.start);
  return block(tag, { autoEscapes: true });
}

function formatsFor(name: string, value: string): Partial<Formats> {
  const [, kind] = /^(date|time|datetime)_format$/.exec(name) ?? [];
  if (kind !== undefined) {
    formatMoment(new Moment(new Date(0), "datetime"), new Run(() => undefined).formats, value);
    return { [kind]: value };
  }
  if (name === "number_format") {
    numberFormat(value);
    return { number: value };
  }
  if (name === "time_zone") {
    dateFormatter("Z", value)(new Date(0));
    return { timeZone: value };
  }
  if (name === "boolean_format" && (value === "c" || value.includes(","))) return { boolean: value };
  if (/^(?:locale=en(?:_US)?|(?:url_escaping_charset|output_encoding)=utf-?8)$/i.test(`${name}=${value}`)) return {};
  const forLocale = `. Numbers and dates are American. For other signs, write a format such as "#,##0.00;; decimalSeparator=',' groupingSeparator='.'"`;
  throw new Error(`${name} cannot be set to "${value}"${name === "locale" ? forLocale : ""}`);
}

function readSetting(tag: Tag): Part {
  const name = snakeCase(tag.expressions.name());
  tag.scanner.expect(/=/y, '"="');
  const value = literalIn(tag);
  const changed = tag.scanner.checking(tag.start, () => formatsFor(name, value));
  return leaf(tag, (run) => {
    run.formats = { ...run.formats, ...changed };
    return undefined;
  });
}

function readNoParse(tag: Tag): Part {
  const { scanner } = tag;
  tag.close();
  const start = scanner.position;
  const [, text] =
    scanner.takeHere(/([^]*?)<\/#no[pP]arse\s*>/y) ?? scanner.refuse("#noparse is not closed.", tag.start);
  return textPart(text!, start);
}

const silent = (tag: Tag): Part => leaf(tag, () => undefined);

export const OUTPUT = {
  compress: (tag: Tag): Part => partOf(tag, (part) => compressing(inSequence(part), () => false), enclosed(tag)),
  escape: readEscape,
  noescape: (tag: Tag): Part => block(tag, { escapes: tag.setting.escapes.slice(0, -1), isRaw: true }),
  outputformat: readOutputFormat,
  autoesc: readAutoEscape,
  noautoesc: (tag: Tag): Part => block(tag, { autoEscapes: false, isRaw: true }),
  setting: readSetting,
  noparse: readNoParse,
  flush: silent,
  t: silent,
  lt: silent,
  rt: silent,
  nt: silent,
};
