// Routes and predicates put together at random, the same in every run. CAMEL_SEED gives others.
import fc from "fast-check";
import {
  block,
  constant,
  element,
  exception,
  flow,
  handled,
  mock,
  raiseOn,
  route,
  setBody,
  setHeader,
  setProperty,
  setVariable,
  simple,
  strategy,
  to,
  tokenize,
} from "./writing.ts";

const seed = Number(process.env.CAMEL_SEED ?? 1);
const ROUTES = 300;

const name = fc.constantFrom("h", "g");
const template = fc.constantFrom(
  "${body}x",
  "a",
  "b",
  "a,b",
  "${body},b",
  "a${header.h}",
  "${header.g}${body}",
  "${exchangeProperty.h}-${variable.g}",
  "b${variable.h}",
);
const condition = fc
  .constantFrom(
    "${body} == 'a'",
    "${body} contains 'b'",
    "${header.h} == null",
    "${header.g} != 'a'",
    "${body} in 'a,b' && ${header.h} != null",
  )
  .map((text) => simple(text));
const errorClass = fc.constantFrom("java.lang.IllegalStateException", "java.io.IOException");
const caughtClass = fc.constantFrom("java.lang.Exception", "java.lang.RuntimeException", "java.io.IOException");
const target = fc.constantFrom("direct:x", "direct:y");
const make = (write, ...parts) => fc.tuple(...parts).map((values) => write(...values));

/** A strategy is left out where a branch may fail, which is a row of the differences. */
const fanOut = fc.constantFrom(
  {},
  { stopOnException: true },
  { stopOnException: true, aggregationStrategy: strategy("UseLatest") },
);

const { steps } = fc.letrec((tie) => ({
  steps: fc.array(tie("step"), { minLength: 1, maxLength: 3 }).map((list) => list.join("")),
  step: fc.oneof({ maxDepth: 2 }, tie("leaf"), tie("block")),
  leaf: fc.oneof(
    template.map(setBody),
    make(setHeader, name, template),
    make(setProperty, name, template),
    make(setVariable, name, template),
    name.map((header) => element("removeHeader", { name: header })),
    fc.constantFrom("one", "two").map(mock),
    make(raiseOn, fc.constantFrom("a", "b"), errorClass),
    target.map(to),
    target.map((uri) => block("enrich", constant(uri))),
    fc.constantFrom("recipientList", "routingSlip").map((kind) => block(kind, constant("direct:x,direct:y"))),
    condition.map((test) => block("filter", test, block("stop"))),
  ),
  block: fc.oneof(
    make((test, inside) => block("filter", test, inside), condition, tie("steps")),
    make(
      (test, first, rest) => block("choice", block("when", test, first), block("otherwise", rest)),
      condition,
      tie("steps"),
      tie("steps"),
    ),
    make((options, inside) => element("split", options, tokenize(","), inside), fanOut, tie("steps")),
    make(
      (options, first, second) => element("multicast", options, block("pipeline", first), block("pipeline", second)),
      fanOut,
      tie("steps"),
      tie("steps"),
    ),
    make((copy, inside) => element("loop", { copy }, constant(2), inside), fc.boolean(), tie("steps")),
    make(
      (inside, type, caught) => block("doTry", inside, block("doCatch", exception(type), caught)),
      tie("steps"),
      caughtClass,
      tie("steps"),
    ),
    make((inside, last) => block("doTry", inside, block("doFinally", last)), tie("steps"), tie("steps")),
    make(
      (first, second) =>
        block("loadBalance", block("failoverLoadBalancer"), block("pipeline", first), block("pipeline", second)),
      tie("steps"),
      tie("steps"),
    ),
  ),
}));

const clause = fc.oneof(
  fc.constant(""),
  make(
    (type, ending) =>
      block("onException", exception(type), ending, setHeader("failure", "${exception.message}"), mock("failed")),
    caughtClass,
    fc.constantFrom("", handled, block("continued", constant(true))),
  ),
);
const CALLED =
  route("direct:x", setHeader("g", "${body}") + setBody("${body}x")) +
  route("direct:y", raiseOn("b") + setProperty("h", "y") + mock("called"));
const last = setHeader("state", "${exchangeProperty.h} ${variable.g}") + mock("end");

/** These pairs are rows of the differences. */
const UNLIKE = [
  [/<stop>/, /stopOnException/],
  [/<onException>[^]*<doTry>/, /<recipientList>|<routingSlip>/],
];
const isComparable = (parts) => !UNLIKE.some((pair) => pair.every((pattern) => pattern.test(parts.join(""))));

const routes = fc.sample(fc.tuple(clause, steps).filter(isComparable), { seed, numRuns: ROUTES }).map((parts, index) =>
  flow(`generated route ${index}`, [...parts, last], ["a", "b", { body: "a,b,c", headers: { h: "a" } }], {
    routes: CALLED,
    fails: undefined,
  }),
);

// Every operator on pairs of values. Fractions and booleans beside numbers are left out, being a row of the
// differences.
const VALUES = [null, "", "a", "A", "ab", "b", "7", "07", "12", "-3", 7, 12, -3, "true", ["a", 7]];
const OPERATORS = [
  "==",
  "!=",
  "=~",
  "!=~",
  ">",
  ">=",
  "<",
  "<=",
  "contains",
  "!contains",
  "~~",
  "in",
  "!in",
  "startsWith",
  "endsWith",
  "regex",
];
const verdict = (text) => [
  block("setBody", simple(text, { resultType: "Boolean" })),
  element("removeHeaders", { pattern: "*" }),
];

/** Where Camel converts a text to a number, or orders nulls, it fails or answers by accident. */
function isAccident(left, operator, right) {
  if (Array.isArray(left)) return !/contains/.test(operator) || /^\d+$/.test(typeof right === "string" ? right : "");
  if (typeof left === "number" && typeof right === "string") return /in$|~~/.test(operator) && !/^-?\d+$/.test(right);
  return operator === "<" && left === null && right === null;
}

const predicates = OPERATORS.flatMap((operator) =>
  VALUES.filter((right) => (operator === "regex" ? typeof right === "string" : !Array.isArray(right))).map((right) => {
    const written = typeof right === "string" ? `'${right}'` : String(right);
    const lefts = VALUES.filter((left) => !isAccident(left, operator, right));
    return flow(
      `generated predicate ${operator} ${written}`,
      verdict(`\${body} ${operator} ${written}`),
      lefts.map((body) => ({ body })),
      { fails: undefined },
    );
  }),
);

const cell = fc.string({ unit: fc.constantFrom(...'ab ,;"\n#é1'.split("")), maxLength: 5 }).map((text) => `x${text}`);
const table = fc.array(fc.tuple(cell, cell, cell), { minLength: 1, maxLength: 3 });
const tree = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.string({ unit: fc.constantFrom(...'aé€"\\/\n\t\u0001\u2028'.split("")), maxLength: 4 }),
    fc.integer(),
    fc.boolean(),
    fc.constant(null),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(fc.constantFrom("a", "b c", "é"), tie("value"), { noNullPrototype: true }),
  ),
})).value;
const thereAndBack = (format, attributes) => [
  block("marshal", element(format, attributes)),
  element("convertBodyTo", { type: "String" }),
  mock(),
  block("unmarshal", element(format, attributes)),
];
const formats = [
  flow("generated CSV", thereAndBack("csv", { delimiter: "," }), fc.sample(table, { seed, numRuns: 60 })),
  flow("generated JSON", thereAndBack("json"), fc.sample(fc.array(tree), { seed, numRuns: 60 })),
];

export const GENERATED_CASES = [...routes, ...predicates, ...formats];
