// Left alone, PostgreSQL reads 04.03.2026 as 3 April, and MySQL reads 04.03.26 as a day of 2004.
import { Refusal } from "./values.ts";

/** Whether the day or the month comes first in dates that end with the year. */
export type DateOrder = "DMY" | "MDY";

const ISO = /^\d{4}-\d\d-\d\d/;
const START = String.raw`(?<![\d:.+/-])`;
const YEAR_LAST = new RegExp(String.raw`${START}(\d\d?)(?:[./-] ?| )(\d\d?)(?:[./-] ?| )(\d{4})(?![\d:])`);
const SHORT_YEAR = new RegExp(
  String.raw`${START}(?:\d\d?[./ -]+(?:\d\d?|[a-z]{3,9})|[a-z]{3,9}[./ -]+\d\d?)[./ ,-]+\d\d?(?![\d:])|^\s*\d{6}(?![\d:])`,
  "i",
);
const FULL_YEAR = /(?<![\d.:+])\d{4}(?!\d)/;

/** The text with its date as YYYY-MM-DD, where only one reading is possible or `order` chooses one. */
export function unambiguousDate(text: string, order: DateOrder | undefined): string {
  if (ISO.test(text)) return text;
  const match = YEAR_LAST.exec(text);
  if (!match) {
    if (!SHORT_YEAR.test(text) || FULL_YEAR.test(text)) return text;
    throw new Refusal("22007", `The date "${text}" does not show which number is its year. Write YYYY-MM-DD.`);
  }
  const [written, first = "", second = "", year] = match;
  const eitherWay = Number(first) <= 12 && Number(second) <= 12 && Number(first) !== Number(second);
  if (eitherWay && !order) {
    const remedy = "Write YYYY-MM-DD, or set dateOrder to DMY or MDY in the data source.";
    throw new Refusal("22007", `The date "${text}" can be read with its day first or its month first. ${remedy}`);
  }
  const dayFirst = order ? order === "DMY" : Number(first) > 12;
  const [day, month] = dayFirst ? [first, second] : [second, first];
  if (Number(month) > 12)
    throw new Refusal("22008", `The date "${text}" has no month ${month}${order ? `, as dateOrder is ${order}` : ""}.`);
  return text.replace(written, `${year}-${month.padStart(2, "0")}-${day.padStart(2, "0")}`);
}
