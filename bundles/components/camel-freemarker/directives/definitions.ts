// Variables, macros, functions, and the files that bring more of them.
import { callMacro } from "../calls.ts";
import { Markup } from "../markup.ts";
import { required } from "../missing.ts";
import { OPERATORS } from "../operators.ts";
import { enclosed, inSequence, leaf, partOf, placed, type Part, type Tag } from "../parts.ts";
import {
  Defined,
  printing,
  straight,
  type Expression,
  type Parameter,
  type Render,
  type Run,
  type Variables,
} from "../run.ts";
import { asBoolean, asNumber, asString } from "../values.ts";
import { compressing } from "./output.ts";

type Read = (run: Run) => unknown;

const ENDS_TAG = /\/?>/y;

const SCOPES: Readonly<Record<string, (run: Run) => Variables>> = {
  assign: (run) => run.frame.namespace,
  global: (run) => run.globals,
  local: (run) => run.frame.locals!,
};

function readCapture(tag: Tag, name: string): Part {
  const { format } = tag.setting;
  const build = (part: Part): Render => {
    const body = inSequence(part);
    return (run) => {
      const { guard } = run;
      const [text, jump, end] = run.capture(body, guard?.startOfCapture);
      if (guard && end === guard.start) run.captured.add(text.trim());
      if (!jump) SCOPES[tag.name]!(run).set(name, format.escape ? new Markup(format, text) : text);
      return jump;
    };
  };
  return partOf(tag, build, enclosed(tag), "capture");
}

/** What follows a variable's name: `= 1`, `+= 1` or `++`. */
function readAssignment(tag: Tag, name: string): (variables: Variables, run: Run) => void {
  const [sign] = tag.scanner.expect(/\+\+|--|[-+*/%]?=/y, '"="');
  const read = sign.endsWith("=") ? required(tag.expressions.expression()) : (): number => 1;
  if (sign === "=") return (variables, run) => variables.set(name, read(run));
  const apply = OPERATORS[sign[0]!]!;
  return (variables, run) => {
    if (!variables.has(name)) throw new Error(`no #${tag.name} has set ${name} yet`);
    const earlier = sign.endsWith("=") ? variables.get(name) : asNumber(variables.get(name));
    variables.set(name, apply(earlier, read(run), run));
  };
}

function readAssign(tag: Tag): Part {
  const { scanner, expressions, setting } = tag;
  if (tag.name === "local" && !["macro", "function"].includes(setting.within[0] ?? ""))
    scanner.refuse("#local belongs within #macro or #function.", tag.start);
  const first = expressions.name();
  if (scanner.sees(/>/y)) return readCapture(tag, first);
  const assignments = [readAssignment(tag, first)];
  while (!scanner.sees(/\/?>|in\s/y)) {
    scanner.take(/,/y);
    assignments.push(readAssignment(tag, expressions.name()));
  }
  const scope = scanner.take(/in\s/y) ? required(expressions.expression()) : SCOPES[tag.name]!;
  const assign: Render = (run) => {
    const variables = scope(run);
    if (!(variables instanceof Map)) throw new Error('what follows "in" is no namespace');
    for (const assignment of assignments) assignment(variables as Variables, run);
    return undefined;
  };
  return leaf(tag, placed(tag, assign));
}

function readMacro(tag: Tag): Part {
  const { scanner, expressions } = tag;
  const name = expressions.name();
  const parameters: Parameter[] = [];
  let rest: string | undefined;
  scanner.take(/\(/y);
  while (!scanner.take(/\)/y) && !scanner.sees(ENDS_TAG)) {
    const parameter = expressions.name();
    if (scanner.take(/\.\.\./y)) rest = parameter;
    else parameters.push({ name: parameter, fallback: scanner.take(/=/y) ? expressions.expression().read : undefined });
    scanner.take(/,/y);
  }
  const build = (part: Part): Render => {
    const macro = { name, isFunction: tag.name === "function", parameters, rest, body: inSequence(part) };
    tag.macros.push(macro);
    return straight(({ frame: { namespace } }) => namespace.set(name, new Defined(macro, namespace)));
  };
  return partOf(tag, build, enclosed(tag, { within: [tag.name] }));
}

function readReturn(tag: Tag): Part {
  const { scanner, setting } = tag;
  const owner = scanner.sees(ENDS_TAG) ? "macro" : "function";
  if (setting.within[0] !== owner)
    scanner.refuse("#return has a value within a #function, and none within a #macro.", tag.start);
  const read = owner === "function" ? tag.expressions.expression().read : undefined;
  return leaf(tag, (run) => {
    run.returned = read?.(run);
    return "return";
  });
}

function readValues({ scanner, expressions }: Tag): Read[] {
  const values: Read[] = [];
  while (!scanner.sees(/\/?>|;/y)) {
    values.push(expressions.expression().read);
    scanner.take(/,/y);
  }
  return values;
}

function readNamed({ scanner, expressions }: Tag): Map<string, Expression> {
  const named = new Map<string, Expression>();
  while (expressions.seesAssignment()) {
    const name = expressions.name();
    scanner.expect(/=/y, '"="');
    named.set(name, expressions.expression());
  }
  return named;
}

function readNested(tag: Tag): Part {
  if (tag.setting.within[0] !== "macro") tag.scanner.refuse("#nested belongs within #macro.", tag.start);
  const values = readValues(tag);
  return leaf(
    tag,
    straight((run) => {
      run.step();
      run.frame.nested?.(values.map((read) => read(run)));
    }),
  );
}

/** `<@name a=1; item>…</@name>` */
export function readCall(tag: Tag): Part {
  const { scanner, expressions } = tag;
  const callee = expressions.callee();
  const named = readNamed(tag);
  const positional = named.size === 0 ? readValues(tag) : [];
  const names: string[] = [];
  while (scanner.take(names.length === 0 ? /;/y : /,/y)) names.push(expressions.name());
  const readCallee = required(callee);
  const call = placed(tag, (run: Run, body: Render): undefined => {
    const caller = run.frame;
    const nested = (values: unknown[]): unknown =>
      run.within(
        { ...caller, loop: names.length > 0 ? { names, values, index: 0, size: 1, outer: caller.loop } : caller.loop },
        body,
      );
    const byName = new Map(Array.from(named, ([name, { read }]) => [name, read(run)]));
    callMacro(run, readCallee(run), positional.length > 0 ? positional.map((read) => read(run)) : byName, nested);
  });
  const children = enclosed(
    { ...tag, name: "@" },
    { within: tag.setting.within.filter((name) => name !== "list" && name !== "switch") },
  );
  const isOneLine = named.get("single_line")?.read ?? ((): boolean => false);
  const build = (part: Part): Render => {
    const body = inSequence(part);
    if (callee.name === "compress") return compressing(body, (run) => asBoolean(isOneLine(run)));
    return (run) => call(run, body);
  };
  return partOf(tag, build, children, "call");
}

/** A file that the template names outright is compiled with it. */
function fileReader<T>(tag: Tag, name: Expression, open: (name: string) => T): (run: Run) => T {
  const { literal } = name;
  if (literal !== undefined) tag.scanner.checking(tag.start, () => open(literal));
  const read = required(name);
  return (run) => open(asString(read(run)));
}

function readInclude(tag: Tag): Part {
  const { files, scanner } = tag;
  const name = tag.expressions.expression();
  scanner.take(/;/y);
  const options = new Map([...readNamed(tag)].map(([key, { start, end }]) => [key, scanner.text.slice(start, end)]));
  for (const [key, value] of options)
    if (!/^(?:(?:parse|ignore_?missing)=(?:true|false)|encoding=.utf-?8.)$/i.test(`${key}=${value}`))
      scanner.refuse(
        `#include cannot take ${key}=${value}. It takes parse and ignore_missing, as true or false.`,
        tag.start,
      );
  const isOptional = (options.get("ignore_missing") ?? options.get("ignoreMissing")) === "true";
  const open = (file: string): Render => {
    if (isOptional && !exists(tag, file)) return () => undefined;
    if (options.get("parse") === "false") return printing(files.source(file).text);
    const template = files.template(file);
    return straight((run) => run.include(template));
  };
  const read = fileReader(tag, name, open);
  return leaf(
    tag,
    placed(tag, (run: Run) => read(run)(run)),
  );
}

function exists({ files }: Tag, name: string): boolean {
  try {
    return files.source(name) !== undefined;
  } catch {
    return false;
  }
}

function readImport(tag: Tag): Part {
  const read = fileReader(tag, tag.expressions.expression(), (name) => tag.files.template(name));
  tag.scanner.expect(/as\b/y, '"as"');
  const name = tag.expressions.name();
  const load: Render = (run) => {
    const template = read(run);
    const isNew = !run.imported.has(template);
    const namespace = run.imported.get(template) ?? new Map<string, unknown>();
    run.imported.set(template, namespace);
    run.frame.namespace.set(name, namespace);
    if (run.frame.namespace === run.main) run.globals.set(name, namespace);
    const frame = { namespace, locals: undefined, loop: undefined, nested: undefined };
    if (isNew) run.capture(straight(() => run.within(frame, () => run.include(template))));
    return undefined;
  };
  return leaf(tag, placed(tag, load));
}

export const DEFINITIONS = {
  assign: readAssign,
  global: readAssign,
  local: readAssign,
  macro: readMacro,
  function: readMacro,
  return: readReturn,
  nested: readNested,
  include: readInclude,
  import: readImport,
};
