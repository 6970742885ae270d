// Conditions, loops and failures.
import { messageOf } from "caravanserai/internal";
import { intolerant, required } from "../missing.ts";
import { isEqual } from "../operators.ts";
import { inSequence, leaf, partOf, placed, type Part, type Tag } from "../parts.ts";
import type { Jump, Loop, Render, Run } from "../run.ts";
import { asBoolean, asEntries, asSequence, isHash, printed } from "../values.ts";

const ENDS_TAG = /\/?>/y;

/** Reads the parts of a directive that tags such as #else divide. `read` reads what each tag holds. */
function branchesOf(first: Tag, dividers: readonly string[], read: (tag: Tag) => void): Part[] {
  const branches: Part[] = [];
  let tag = first;
  while (!tag.name.startsWith("/")) {
    read(tag);
    tag.close();
    const isLast = tag.name === "else" || tag.name === "recover";
    const [children, next] = first.content([
      ...(isLast ? [] : dividers),
      `/${first.name}`,
      ...(tag.name === "recover" ? ["/recover"] : []),
    ]);
    branches.push({ ...partOf(tag, inSequence, children, "branch"), end: next.start });
    tag = next;
  }
  tag.close();
  return branches;
}

const bodiesOf = ({ children }: Part): Render[] => children.map(inSequence);

function readIf(tag: Tag): Part {
  const tests: ((run: Run) => boolean)[] = [];
  const branches = branchesOf(tag, ["elseif", "else"], (branch) => {
    const read = branch.name === "else" ? (): boolean => true : required(branch.expressions.expression());
    tests.push(placed(branch, (run) => asBoolean(read(run))));
  });
  const build = (part: Part): Render => {
    const bodies = bodiesOf(part);
    return (run) => bodies[tests.findIndex((test) => test(run))]?.(run);
  };
  return partOf(tag, build, branches);
}

function readSwitch(tag: Tag): Part {
  const subject = required(tag.expressions.expression());
  const cases: { readonly name: string; readonly matches: (value: unknown, run: Run) => boolean }[] = [];
  const [before, ...branches] = branchesOf(tag, ["case", "on", "default"], (branch) => {
    if (branch === tag) return;
    const values = branch.name === "default" ? [] : [required(branch.expressions.expression())];
    while (branch.name === "on" && branch.scanner.take(/,/y)) values.push(required(branch.expressions.expression()));
    cases.push({
      name: branch.name,
      matches: placed(branch, (value, run) => values.some((read) => isEqual(value, read(run)))),
    });
  });
  const stray = before!.children.find(({ name, text }) => name !== "comment" && text?.trim() !== "");
  if (stray) tag.scanner.refuse("Nothing can stand before the first #case.", stray.start);
  const fallsThrough = !cases.some(({ name }) => name === "on");
  const build = (part: Part): Render => {
    const bodies = bodiesOf(part);
    return (run) => {
      const value = subject(run);
      const found = cases.findIndex(({ matches }) => matches(value, run));
      if (!fallsThrough && found >= 0) return bodies[found]!(run);
      const chosen = found < 0 ? [bodies[cases.findIndex(({ name }) => name === "default")]] : bodies.slice(found);
      for (const body of chosen) {
        const jump = body?.(run);
        if (jump) return jump === "break" && fallsThrough ? undefined : jump;
      }
      return undefined;
    };
  };
  return partOf(tag, build, branches);
}

function loopNames({ scanner, expressions }: Tag): string[] {
  const names = [expressions.name()];
  if (scanner.take(/,/y)) names.push(expressions.name());
  return names;
}

/** Two variables list a hash's keys and values. */
const itemsFor = (names: readonly string[], value: unknown): readonly unknown[] =>
  names.length === 2 ? asEntries(value) : asSequence(value);

function repeat(run: Run, names: readonly string[], items: readonly unknown[], body: Render): Jump {
  const { frame } = run;
  const loop: Loop = { names, values: [undefined, undefined], index: 0, size: items.length, outer: frame.loop };
  frame.loop = loop;
  try {
    for (; loop.index < items.length; loop.index++) {
      run.step();
      if (names.length === 1) loop.values[0] = items[loop.index];
      else [loop.values[0], loop.values[1]] = items[loop.index] as unknown[];
      const jump = body(run);
      if (jump === "break") break;
      if (jump === "return") return jump;
    }
    return undefined;
  } finally {
    frame.loop = loop.outer;
  }
}

function readList(tag: Tag): Part {
  const read = required(tag.expressions.expression());
  const names = tag.scanner.take(/as\b/y) ? loopNames(tag) : undefined;
  const guarded = placed(tag, (run: Run, body: Render, otherwise: Render | undefined): Jump => {
    const value = read(run);
    const items = itemsFor(names ?? (isHash(value) ? ["key", "value"] : []), value);
    if (items.length === 0) return otherwise?.(run);
    if (names) return repeat(run, names, items, body);
    const { listed } = run;
    run.listed = value;
    const jump = body(run);
    run.listed = listed;
    return jump;
  });
  const build = (part: Part): Render => {
    const [body, otherwise] = bodiesOf(part);
    return (run) => guarded(run, body!, otherwise);
  };
  return partOf(
    tag,
    build,
    branchesOf(tag, ["else"], () => undefined),
  );
}

function requireWithin({ name, setting, scanner, start }: Tag, ...outer: string[]): void {
  if (!outer.some((one) => setting.within.includes(one)))
    scanner.refuse(`#${name} belongs within #${outer.join(" or #")}.`, start);
}

function readItems(tag: Tag): Part {
  requireWithin(tag, "list");
  tag.scanner.expect(/as\b/y, '"as"');
  const names = loopNames(tag);
  const build = (part: Part): Render => {
    const body = inSequence(part);
    return (run) => repeat(run, names, itemsFor(names, run.listed), body);
  };
  return partOf(
    tag,
    build,
    branchesOf(tag, [], () => undefined),
  );
}

/** Its end tag may be left out, and then it ends with what it stands in. */
function readSeparator(tag: Tag): Part {
  requireWithin(tag, "list");
  tag.close();
  const [children, end] = tag.content(["/sep", "/list", "/items", "/if", "else", "elseif"]);
  if (end.name === "/sep") end.close();
  else tag.scanner.position = end.start;
  const build = (part: Part): Render => {
    const body = inSequence(part);
    return (run) => (run.frame.loop!.index + 1 < run.frame.loop!.size ? body(run) : undefined);
  };
  return partOf(tag, build, children);
}

function readJump(tag: Tag): Part {
  requireWithin(tag, ...(tag.name === "break" ? ["list", "switch"] : ["list"]));
  return leaf(tag, () => tag.name as Jump);
}

function readAttempt(tag: Tag): Part {
  const branches = branchesOf(tag, ["recover"], () => undefined);
  if (branches.length < 2) tag.scanner.refuse("#attempt needs a #recover.", tag.start);
  const build = (part: Part): Render => {
    const [attempt, recover] = bodiesOf(part);
    return (run) => {
      const { out, error, listed, position } = run;
      try {
        return intolerant(run, () => attempt!(run));
      } catch (failure) {
        if (run.isOverdue) throw failure;
        Object.assign(run, { out, listed, position, error: messageOf(failure) });
        return recover!(run);
      } finally {
        run.error = error;
      }
    };
  };
  return partOf(tag, build, branches);
}

function readStop(tag: Tag): Part {
  const read = tag.scanner.sees(ENDS_TAG) ? (): string => "it stops here" : required(tag.expressions.expression());
  return leaf(
    tag,
    placed(tag, (run: Run) => {
      throw new Error(printed(read(run), run.formats));
    }),
  );
}

export const CONTROL = {
  if: readIf,
  switch: readSwitch,
  list: readList,
  items: readItems,
  sep: readSeparator,
  break: readJump,
  continue: readJump,
  attempt: readAttempt,
  stop: readStop,
};
