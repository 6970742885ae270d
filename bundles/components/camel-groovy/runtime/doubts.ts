// A BigDecimal or a database's date is text in a message, unless it is still in its row. Such text beside a number
// could be either, and joining two amounts must not pass for adding them.
import type { Exchange } from "caravanserai/routes";
import { notReproduced } from "./kinds.ts";
import { isNumber } from "./numbers.ts";

const LAST_DIGIT = 0x39;
const QUERY_HEADERS = ["CamelSqlRowCount", "CamelJdbcRowCount", "CamelMyBatisStatementName"];

const matches = (value: unknown, shape: RegExp): boolean => typeof value === "string" && shape.test(value);
const isDecimalText = (value: unknown): boolean => matches(value, /^-?\d+\.\d+$/);
const isWholeText = (value: unknown): boolean => matches(value, /^-?(?:0|[1-9]\d*)$/);
const isDateText = (value: unknown): boolean => matches(value, /^\d{4}-\d\d-\d\d(?:$| \d\d:)/);
const isNumberText = (value: unknown): boolean => isDecimalText(value) || isWholeText(value);

function decimalInDoubt(): Error {
  return notReproduced('A decimal is text here. Write "as BigDecimal" for its value, or .toString().');
}

/** Scripts also join digits to a number on purpose, as with a check digit. So those are in doubt only after a query. */
export function refuseDoubtfulText(operator: string, a: unknown, b: unknown, x: Exchange): void {
  const text = typeof a === "string" ? a : (b as string);
  // Most text starts with a letter, and those come after the digits and the minus.
  if (text.charCodeAt(0) > LAST_DIGIT) return;
  const other = typeof a === "string" ? b : a;
  if (!isNumber(other)) {
    const isEquality = operator === "==" || operator === "!=";
    if (!isEquality && isNumberText(a) && isNumberText(b) && [a, b].some(isDecimalText)) throw decimalInDoubt();
    return;
  }
  if (isDecimalText(text)) throw decimalInDoubt();
  const hasQueried = (): boolean => QUERY_HEADERS.some((name) => x.headers.has(name));
  if (isWholeText(text) && (operator === "*" || operator === "-" || hasQueried())) throw decimalInDoubt();
  if (isDateText(text) && hasQueried())
    throw notReproduced("A database's date is text here. Read it with Date.parse(), or write .toString().");
}

export function refuseSumOfText(a: unknown, b: unknown): void {
  const isAmount = (value: unknown): boolean => isNumber(value) || isNumberText(value);
  if ((typeof a === "string" || typeof b === "string") && isAmount(a) && isAmount(b)) throw decimalInDoubt();
}
