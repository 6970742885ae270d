// etc/shell.init.script, and the scripts in etc/scripts/, which run whenever a session opens.
import { existsSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { isProblem, Problem, type Container } from "../../core/api/index.ts";
import { messageOf } from "../../core/internal/index.ts";
import { readScript } from "./files.ts";
import { parse } from "./grammar.ts";
import { runScript, type RunContext, type ScriptSession } from "./interpreter.ts";

/** What each container has logged, since every `serai client` opens a session. */
const reported = new WeakMap<Container, Set<string>>();

function scriptsIn(etc: string): string[] {
  const folder = join(etc, "scripts");
  const further = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".script")) : [];
  return [join(etc, "shell.init.script"), ...further.sort().map((name) => join(folder, name))].filter(existsSync);
}

function report(container: Container, error: unknown, file: string, line?: number): void {
  const known = reported.get(container) ?? new Set();
  const key = `${file}:${line} ${messageOf(error)}`;
  if (known.has(key)) return;
  reported.set(container, known.add(key));
  const { code = "COMMAND_FAILED", at = { file, line }, hint } = isProblem(error) ? error : {};
  container.log
    .logger("serai.shell")
    .warn(new Problem(code, { at, hint, message: messageOf(error), severity: "warning" }));
}

/** A line that fails is logged, and the others run: the shell is how a broken script is mended. */
export async function* runInitScripts(
  session: ScriptSession & { readonly container: Container },
  context: RunContext,
): AsyncGenerator<string> {
  const { container } = session;
  for (const path of scriptsIn(container.home.etc)) {
    const file = relative(container.home.root, path);
    const script = await readScript(".", path)
      .then((source) => parse(source, file, (error) => report(container, error, file)))
      .catch((error: unknown) => report(container, error, file));
    const starts = (script ?? []).flatMap(({ condition }, index) => (condition ? [] : [index]));
    for (const [index, start] of starts.entries()) {
      try {
        yield* runScript(session, script!.slice(start, starts[index + 1]), context);
      } catch (error) {
        context.signal.throwIfAborted();
        report(container, error, file, script![start]!.line);
      }
    }
  }
}
