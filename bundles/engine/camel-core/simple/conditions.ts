// Simple's functions that evaluate an argument only sometimes, or once for each item.
import { itemsOf, javaError, toText } from "caravanserai/values";
import { compileArgument } from "./navigation.ts";
import { invalid, MARKS, splitArguments, withBody, type Nested, type Read, type SimpleHost } from "./syntax.ts";

interface Arguments {
  value(index: number): Read;
  test(index: number): Read<boolean>;
}

const FUNCTIONS: Readonly<Record<string, { readonly takes: number; compile(given: Arguments): Read }>> = {
  iif: { takes: 3, compile: ({ test, value }) => choose(test(0), value(1), value(2)) },
  not: {
    takes: 1,
    compile({ test }) {
      const holds = test(0);
      return (x) => !holds(x);
    },
  },
  assert: {
    takes: 2,
    compile({ test, value }) {
      const message = value(1);
      const fail: Read = (x) => {
        throw javaError("SimpleAssertionException", toText(message(x)));
      };
      return choose(test(0), () => null, fail);
    },
  },
  filter: {
    takes: 2,
    compile({ test, value }) {
      const list = value(0);
      const holds = test(1);
      return (x) => itemsOf(list(x), ",").filter((item) => withBody(x, item, holds));
    },
  },
  forEach: {
    takes: 2,
    compile({ value }) {
      const list = value(0);
      const change = value(1);
      return (x) => itemsOf(list(x), ",").map((item) => withBody(x, item, change));
    },
  },
};

const UNQUOTED = String.raw`((?:'[^']*'|"[^"]*"|[^'"])+?)`;
/** Such as `header.n > 5 ? 'big' : 'small'`. The first function has no braces of its own. */
const TERNARY = new RegExp(String.raw`^(\S+)((?: (?:'[^']*'|"[^"]*"|[^'"])+?)??) \? ${UNQUOTED} : ([^]+)$`);

function choose(test: Read<boolean>, whenTrue: Read, whenFalse: Read): Read {
  return (x) => (test(x) ? whenTrue(x) : whenFalse(x));
}

/** Undefined if what is written is none of these. `compileFunction` compiles any other function. */
export function compileConditional(
  written: string,
  nested: Nested,
  host: SimpleHost,
  compileFunction: (written: string) => Read,
): Read | undefined {
  const test = (source: string): Read<boolean> => {
    const unquoted = source.replace(/^'([^']*\uE001 [^']*)'$/, "$1");
    return host.predicate(
      unquoted.replaceAll(MARKS, (mark) => `\${${mark}}`),
      nested,
    );
  };
  const [, name = "", parameters = ""] = /^(\w+)\(([^]*)\)$/.exec(written) ?? [];
  if (Object.hasOwn(FUNCTIONS, name)) {
    const { takes, compile } = FUNCTIONS[name]!;
    const given = splitArguments(parameters);
    if (given.length !== takes) throw invalid(`${name}() takes ${takes} arguments, not ${given.length}.`);
    return compile({ value: (index) => compileArgument(given[index]!, nested), test: (index) => test(given[index]!) });
  }
  const [, subject, comparison, yes, no] = (written.includes(" ? ") && TERNARY.exec(written)) || [];
  if (subject === undefined) return undefined;
  const left = nested.value(subject) ?? compileFunction(subject);
  return choose(
    test(nested.mark(left) + comparison),
    compileArgument(yes!.trim(), nested),
    compileArgument(no!.trim(), nested),
  );
}
