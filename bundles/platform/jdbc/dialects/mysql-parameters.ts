// MariaDB does not tell a statement's parameter types. So we find the column that each parameter meets, and ask for the
// columns' types.
import { withoutQuoted } from "../sql-text.ts";

export interface ParameterColumns {
  /** A query whose columns are those named below. It is prepared, and never run. */
  readonly probe: string;
  /** For each parameter, the name of its column in lower case, or its place among the probe's columns. */
  readonly columns: readonly (string | number | undefined)[];
}

const NAME = String.raw`(?:[\w$]+|` + "`[^`]+`)";
const TABLE = String.raw`${NAME}(?:\.${NAME})?`;
const INSERT = new RegExp(
  String.raw`^\s*(?:insert|replace)(?:\s+ignore)?(?:\s+into)?\s+(${TABLE})\s*(?:\(([^()]*)\)\s*|\s)values?\s*(?=\()`,
  "i",
);
const SOURCE = new RegExp(
  String.raw`(?:^\s*update|^\s*insert\s+into|\bfrom)\s+(${TABLE})(?!\s*(?:(?:as\s+)?\w+\s*)?,)`,
  "i",
);
const OPERAND = new RegExp(
  String.raw`(${NAME})\s*(?:[-+*/]|[<>!]?=|<>?|>|\sbetween(?:\s*\?\s*and)?|(?:\snot)?\sin\s*\((?:\s*\?\s*,)*)\s*$`,
  "i",
);
/** How far before a parameter its column's name is looked for. */
const LOOK_BACK = 200;

function operandBefore(code: string, at: number): string | undefined {
  const name = OPERAND.exec(code.slice(Math.max(0, at - LOOK_BACK), at))?.[1];
  return name?.replaceAll("`", "").toLowerCase();
}

/** The places of the parameters that stand alone in rows of VALUES, by their position in the text. */
function placesInRows(code: string, start: number): Map<number, number> {
  const places = new Map<number, number>();
  let depth = 0;
  let place = 0;
  for (const { 0: token, index } of code.slice(start).matchAll(/(?<=[(,]\s*)\?(?=\s*[,)])|[(),]|\w+/g)) {
    if (depth === 0 && /\w/.test(token)) break;
    if (token === "(") depth++;
    if (token === ")") depth--;
    if (depth === 0) place = 0;
    if (depth === 1 && token === ",") place++;
    if (depth === 1 && token === "?") places.set(start + index, place);
  }
  return places;
}

/** Nothing for a statement on several tables, where a name could be any one's. */
export function parameterColumns(sql: string): ParameterColumns | undefined {
  const blanked = withoutQuoted(sql);
  const positions = [...blanked.matchAll(/\?/g)].map(({ index }) => index);
  // Quoted names are wanted back, but not literals and comments.
  const code = [...sql.matchAll(/`[\w$ ]+`/g)].reduce(
    (text, { 0: name, index }) => text.slice(0, index) + name + text.slice(index + name.length),
    blanked,
  );
  const insert = INSERT.exec(code);
  if (insert) {
    const places = placesInRows(code, insert[0].length);
    const columns = positions.map((at) => places.get(at) ?? operandBefore(code, at));
    return { probe: `select ${insert[2]?.trim() || "*"} from ${insert[1]}`, columns };
  }
  const table = SOURCE.exec(code)?.[1];
  if (!table || /\bjoin\b|\S[^]*\bselect\b/i.test(code)) return undefined;
  return { probe: `select * from ${table}`, columns: positions.map((at) => operandBefore(code, at)) };
}
