// The SQL and the type of each operator and function, given its translated operands.
import { BOOLEAN, DECIMAL, DOUBLE, LOCAL_DATE, LOCAL_TIME, LONG, STRING, TIMESTAMP } from "../model/types.ts";
import type { Family, ValueType } from "../model/types.ts";
import type { Term } from "./scope.ts";
import { joined, sql, type Sql } from "./sql.ts";
import type { Operation } from "./syntax.ts";

const RESULT_TYPES: Readonly<Record<string, ValueType>> = {
  count: LONG,
  length: LONG,
  avg: DOUBLE,
  sqrt: DOUBLE,
  upper: STRING,
  lower: STRING,
  trim: STRING,
  substring: STRING,
  current_date: LOCAL_DATE,
  current_time: LOCAL_TIME,
  current_timestamp: TIMESTAMP,
};

function widest(terms: readonly Term[]): ValueType | undefined {
  const kinds = new Set(terms.map(({ type }) => type?.kind));
  if (kinds.has("float")) return DOUBLE;
  if (kinds.has("decimal")) return DECIMAL;
  return kinds.has("whole") ? LONG : undefined;
}

/** For results of which any one may be the value. */
function common(terms: readonly Term[]): ValueType | undefined {
  const first = terms.find(({ type }) => type)?.type;
  return first?.kind === "whole" ? widest(terms) : first;
}

/** In JPQL a backslash is no escape unless the query says so. */
function like(subject: Sql, pattern: Sql, escape: Sql | undefined, family: Family): Sql {
  if (escape) return sql`(${subject} like ${pattern} escape ${escape})`;
  if (family === "postgres") return sql`(${subject} like ${pattern} escape '')`;
  return sql`(${subject} like replace(${pattern}, '!', '!!') escape '!')`;
}

function caseOf(terms: readonly Term[]): Term {
  const pieces = terms.map(({ sql: piece }, index) => {
    if (index === terms.length - 1) return sql`else ${piece}`;
    return index % 2 === 0 ? sql`when ${piece}` : sql`then ${piece}`;
  });
  const results = terms.filter((_term, index) => index % 2 === 1 || index === terms.length - 1);
  return { sql: sql`case ${joined(pieces, " ")} end`, type: common(results) };
}

export function operate({ operator, distinct }: Operation, terms: readonly Term[], family: Family): Term {
  const all = terms.map((term) => term.sql);
  const [first = [], second = [], third] = all;
  const call = (name = operator): Sql => sql`${name}(${distinct ? "distinct " : ""}${joined(all)})`;
  const test = (piece: Sql): Term => ({ sql: piece, type: BOOLEAN });
  switch (operator) {
    case "not":
    case "exists":
      return test(sql`(${operator} ${first})`);
    case "null":
      return test(sql`(${first} is null)`);
    case "between":
      return test(sql`(${first} between ${second} and ${third!})`);
    case "in":
      return test(sql`(${first} in (${joined(all.slice(1))}))`);
    case "like":
      return test(like(first, second, third, family));
    case "case":
      return caseOf(terms);
    case "negate":
      return { sql: sql`(- ${first})`, type: widest(terms) };
    case "+":
    case "-":
    case "*":
    case "/":
      return { sql: sql`(${first} ${operator} ${second})`, type: widest(terms) };
    case "||":
    case "concat":
      // PostgreSQL's concat would pass over a null.
      return { sql: family === "mysql" ? call("concat") : sql`(${joined(all, " || ")})`, type: STRING };
    case "locate":
      return { sql: sql`position(${first} in ${second})`, type: LONG };
    case "length":
      return { sql: call("char_length"), type: LONG };
    case "substring":
      return { sql: call("substr"), type: STRING };
    case "year":
    case "month":
    case "day":
    case "hour":
    case "minute":
      return { sql: sql`extract(${operator} from ${first})`, type: LONG };
    case "sum":
    case "abs":
    case "mod":
      return { sql: call(), type: widest(terms) };
    case "min":
    case "max":
    case "coalesce":
    case "nullif":
      return { sql: call(), type: common(terms) };
    default:
      if (!Object.hasOwn(RESULT_TYPES, operator)) return test(sql`(${first} ${operator} ${second})`);
      return { sql: terms.length === 0 ? [operator] : call(), type: RESULT_TYPES[operator] };
  }
}
