// Reads the everyday part of JPQL, and refuses the rest at its place.
import { didYouMean } from "caravanserai/internal";
import {
  FUNCTIONS,
  type Change,
  type Expression,
  type Ordering,
  type Path,
  type Select,
  type Source,
} from "./syntax.ts";
import { Tokens, USE_SQL } from "./tokens.ts";

const KEYWORDS = new Set(
  `select from where set join left right full cross inner on with group having order and or not when then else end
  limit offset fetch union intersect except`.split(/\s+/),
);
/** By rising precedence. */
const ARITHMETIC = [["||"], ["+", "-"], ["*", "/"]];
const COMPARISONS = ["=", "<>", "!=", "<=", ">=", "<", ">"];
const CLOCKS = ["current_date", "current_time", "current_timestamp"];

function operation(operator: string, offset: number, ...operands: Expression[]): Expression {
  return { kind: "operation", operator, operands, offset };
}

class Parser {
  readonly #tokens: Tokens;

  constructor(query: string) {
    this.#tokens = new Tokens(query);
  }

  statement(): Select | Change {
    const tokens = this.#tokens;
    const kind = tokens.acceptOneOf(["update", "delete"]) as Change["kind"] | undefined;
    const statement = kind ? this.#change(kind) : this.#select();
    if (tokens.peek().kind !== "end") throw tokens.problem("this is not supported here", USE_SQL);
    return statement;
  }

  #change(kind: Change["kind"]): Change {
    const tokens = this.#tokens;
    if (kind === "delete") tokens.accept("from");
    const source = { path: this.#path(), alias: this.#alias() };
    if (kind === "update") tokens.expect("set");
    const assignment = (): [Path, Expression] => {
      const path = this.#path();
      tokens.expect("=");
      return [path, this.#arithmetic()];
    };
    const assignments = kind === "update" ? tokens.list(assignment) : [];
    return { kind, source, assignments, where: this.#conditionAfter("where") };
  }

  #select(): Select {
    const tokens = this.#tokens;
    const hasItems = tokens.accept("select");
    const distinct = hasItems && tokens.accept("distinct");
    if (tokens.peek().lower === "new")
      throw tokens.problem("select new is not supported", "Select the values, and each result is a list of them.");
    const items = hasItems ? tokens.list(() => ({ expression: this.#arithmetic(), alias: this.#alias() })) : [];
    tokens.expect("from");
    const sources = tokens.list(() => this.#sourceWithJoins()).flat();
    const where = this.#conditionAfter("where");
    const groupBy = tokens.accept("group", "by") ? tokens.list(() => this.#arithmetic()) : [];
    const having = this.#conditionAfter("having");
    const orderBy = tokens.accept("order", "by") ? tokens.list(() => this.#ordering()) : [];
    return { kind: "select", distinct, items, sources, where, groupBy, having, orderBy };
  }

  #ordering(): Ordering {
    const expression = this.#arithmetic();
    const direction = this.#tokens.acceptOneOf(["asc", "desc"]) ?? "asc";
    const nulls = (["first", "last"] as const).find((place) => this.#tokens.accept("nulls", place));
    return { expression, direction, nulls };
  }

  #sourceWithJoins(): Source[] {
    const tokens = this.#tokens;
    const sources: Source[] = [{ path: this.#path(), alias: this.#alias() }];
    for (let join = this.#joinKind(); join; join = this.#joinKind()) {
      const fetch = tokens.accept("fetch");
      const path = this.#path();
      const alias = this.#alias();
      sources.push({ join, fetch, path, alias, on: this.#conditionAfter("on") ?? this.#conditionAfter("with") });
    }
    return sources;
  }

  #joinKind(): Source["join"] {
    const tokens = this.#tokens;
    if (tokens.accept("left", "join") || tokens.accept("left", "outer", "join")) return "left join";
    return tokens.accept("join") || tokens.accept("inner", "join") ? "join" : undefined;
  }

  #path(): Path {
    return { kind: "path", offset: this.#tokens.peek().offset, names: this.#tokens.names() };
  }

  #alias(): string | undefined {
    const tokens = this.#tokens;
    tokens.accept("as");
    const { kind, lower } = tokens.peek();
    // `order` is a common alias, and a keyword only before `by`.
    const isFree = !KEYWORDS.has(lower) || (lower === "order" && tokens.peek(1).lower !== "by");
    return kind === "word" && isFree ? tokens.take().lower : undefined;
  }

  #conditionAfter(keyword: string): Expression | undefined {
    return this.#tokens.accept(keyword) ? this.#condition() : undefined;
  }

  #chain(operators: readonly string[], operand: () => Expression): Expression {
    let left = operand();
    for (;;) {
      const { offset } = this.#tokens.peek();
      const operator = this.#tokens.acceptOneOf(operators);
      if (operator === undefined) return left;
      left = operation(operator, offset, left, operand());
    }
  }

  #condition(): Expression {
    return this.#chain(["or"], () => this.#chain(["and"], () => this.#test()));
  }

  #test(): Expression {
    const tokens = this.#tokens;
    const { offset } = tokens.peek();
    if (tokens.accept("not")) return operation("not", offset, this.#test());
    if (tokens.accept("exists")) return operation("exists", offset, this.#primary());
    const subject = this.#arithmetic();
    const comparison = tokens.acceptOneOf(COMPARISONS);
    const quantifier = comparison && this.#opensSubquery(1) && tokens.acceptOneOf(["all", "any", "some"]);
    if (quantifier) return operation(`${comparison} ${quantifier}`, offset, subject, this.#primary());
    if (comparison) return operation(comparison, offset, subject, this.#arithmetic());
    const is = tokens.accept("is");
    const isNegated = tokens.accept("not");
    const operator = tokens.acceptOneOf(is ? ["null", "empty"] : ["between", "like", "in"]);
    if (!operator && (is || isNegated || tokens.peek().lower === "member"))
      throw tokens.problem("this test is not supported", USE_SQL);
    if (!operator) return subject;
    const test = operation(operator, offset, subject, ...this.#operandsOf(operator));
    return isNegated ? operation("not", offset, test) : test;
  }

  #operandsOf(test: string): Expression[] {
    const tokens = this.#tokens;
    if (test === "null" || test === "empty") return [];
    if (test === "in") {
      if (tokens.peek().kind === "parameter" || this.#opensSubquery()) return [this.#primary()];
      tokens.expect("(");
      return this.#closed(tokens.list(() => this.#arithmetic()));
    }
    const first = this.#arithmetic();
    if (test === "like") return tokens.accept("escape") ? [first, this.#primary()] : [first];
    tokens.expect("and");
    return [first, this.#arithmetic()];
  }

  #arithmetic(level = 0): Expression {
    const operators = ARITHMETIC[level];
    return operators ? this.#chain(operators, () => this.#arithmetic(level + 1)) : this.#primary();
  }

  #opensSubquery(ahead = 0): boolean {
    return this.#tokens.peek(ahead).lower === "(" && ["select", "from"].includes(this.#tokens.peek(ahead + 1).lower);
  }

  #closed<T>(content: T): T {
    this.#tokens.expect(")");
    return content;
  }

  #primary(): Expression {
    const tokens = this.#tokens;
    const { kind, lower, offset } = tokens.peek();
    if (kind === "parameter") return { kind, name: tokens.take().written.slice(1) };
    if (kind === "text") return { kind, value: tokens.take().written.slice(1, -1).replaceAll("''", "'") };
    if (kind === "number")
      return { kind, digits: tokens.take().lower.replace(/[a-z]+$/, ""), isFloat: /\d[df]$/.test(lower) };
    if (this.#opensSubquery() && tokens.accept("(")) return this.#closed({ kind: "subquery", select: this.#select() });
    if (tokens.accept("(")) return this.#closed(this.#condition());
    if (tokens.accept("-")) return operation("negate", offset, this.#primary());
    if (tokens.accept("null")) return { kind: "null" };
    if (tokens.acceptOneOf(["true", "false"])) return { kind: "boolean", value: lower === "true" };
    if (tokens.accept("case")) return this.#case(offset);
    if (tokens.acceptOneOf(CLOCKS)) {
      tokens.accept("(", ")");
      return operation(lower, offset);
    }
    if (kind !== "word" || ["from", "where"].includes(lower))
      throw tokens.problem("a value is expected", lower === "?" ? "Write a parameter as :name or ?1." : undefined);
    return tokens.peek(1).lower === "(" ? this.#call() : this.#path();
  }

  /** Its operands are tests and results in turn, and then the result of `else`. */
  #case(offset: number): Expression {
    const tokens = this.#tokens;
    const subject = tokens.peek().lower === "when" ? undefined : this.#arithmetic();
    const operands: Expression[] = [];
    tokens.expect("when");
    do {
      operands.push(subject ? operation("=", offset, subject, this.#arithmetic()) : this.#condition());
      tokens.expect("then");
      operands.push(this.#arithmetic());
    } while (tokens.accept("when"));
    operands.push(tokens.accept("else") ? this.#arithmetic() : { kind: "null" });
    tokens.expect("end");
    return operation("case", offset, ...operands);
  }

  #call(): Expression {
    const tokens = this.#tokens;
    const { lower: operator, offset } = tokens.take();
    const [fewest, most] = FUNCTIONS.get(operator) ?? [];
    if (fewest === undefined)
      throw tokens.problem(`${operator}() is not supported`, didYouMean(operator, FUNCTIONS.keys()) ?? USE_SQL, offset);
    tokens.expect("(");
    if (operator === "count" && tokens.accept("*", ")"))
      return operation(operator, offset, { kind: "number", digits: "1" });
    const distinct = tokens.accept("distinct");
    const operands = this.#closed(tokens.list(() => this.#arithmetic()));
    if (operands.length < fewest || operands.length > most!)
      throw tokens.problem(`${operator}() does not take ${operands.length} arguments here`, undefined, offset);
    return operator === "object" ? operands[0]! : { kind: "operation", operator, operands, distinct, offset };
  }
}

export function parseJpql(query: string): Select | Change {
  return new Parser(query).statement();
}
