#!/usr/bin/env node
import { resolve } from "node:path";
import { parseArgs } from "node:util";

const LAST_LINES_MS = 3000;
const PLAIN_OPTIONS = { home: { type: "string" }, safe: { type: "boolean" }, strict: { type: "boolean" } } as const;

/** Runs the calls whose speed matters without loading yargs. Anything else, and every mistake, is left to it. */
async function runPlainCall(args: string[]): Promise<number | undefined> {
  let parsed;
  try {
    parsed = parseArgs({ args, options: PLAIN_OPTIONS, allowPositionals: true });
  } catch {
    return undefined;
  }
  const {
    values: { safe, strict, ...values },
    positionals: [command, ...words],
  } = parsed;
  const home = resolve(values.home ?? process.env.SERAI_HOME ?? ".");
  if (command === "server" && words.length === 0)
    return (await import("./program/host.ts")).server({ home, safe, strict });
  if (safe || strict) return undefined;
  if (command === "client" && words.length === 1) return (await import("./program/remote.ts")).client(home, words[0]);
  if (command === "status" && words.length === 0) return (await import("./program/remote.ts")).status(home);
  return undefined;
}

async function main(args: string[]): Promise<number> {
  try {
    return (await runPlainCall(args)) ?? (await (await import("./program/cli.ts")).runProgram(args));
  } catch (error) {
    const { explain } = await import("../core/internal/errors.ts");
    process.stderr.write(`${explain(error)}\n`);
    return 1;
  }
}

const args = process.argv.slice(2);
const exitCode = await main(args);
// A server must end when it is told to, even if nobody reads its log any more.
if (args.includes("server")) setTimeout(() => process.exit(exitCode), LAST_LINES_MS);
// A library's forgotten handle must not keep the process, but what was written to a pipe must get out first.
const flushed = (stream: NodeJS.WriteStream): unknown =>
  stream.writableLength > 0 && new Promise((done) => stream.write("", done));
await flushed(process.stdout);
if (exitCode !== 0) await flushed(process.stderr);
process.exit(exitCode);
