import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { Readable } from "node:stream";
import { Problem, type BundleContext } from "caravanserai";
import {
  component,
  isWrittenInStep,
  JAVA_CLASSES,
  refused,
  registerComponent,
  Semaphore,
  type RouteExchange,
  type RunningSite,
} from "caravanserai/camel-core";
import { stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { isList, isNothing, isRow, keepStream, sizeOf, type LazyBody } from "caravanserai/values";
import { invocationOf, options, steered, unobeyedHeaders, type Invocation } from "./options.ts";
import { execFailure, limited, run, type Command } from "./run.ts";

const STDERR_IN_FAILURE = 500;

function inputOf(x: Exchange): Readable | undefined {
  if (isNothing(x.body)) return undefined;
  return isList(x.body) || isRow(x.body) ? Readable.from([stringifyJson(x.body)]) : x.stream();
}

/** Differs once the file has been written. */
async function versionOf(path: string): Promise<string | undefined> {
  const stats = await stat(path, { bigint: true }).catch(() => undefined);
  return stats && `${stats.ino} ${stats.ctimeNs} ${stats.size}`;
}

/** A file that an earlier run has left is not this message's result. */
async function readOutFile(
  path: string,
  before: string | undefined,
  command: Command,
  x: Exchange,
): Promise<Buffer | LazyBody> {
  const now = await versionOf(path);
  if (now === undefined || now === before) throw execFailure(`${command.program} has not written its outFile ${path}.`);
  return keepStream(limited(createReadStream(path), command), x);
}

async function invoke(
  invocation: Invocation,
  x: Exchange,
  { home, log, mask }: Pick<RunningSite, "home" | "log" | "mask">,
): Promise<void> {
  const { program, args, exitValues, commandLogLevel: level } = invocation;
  const folder = resolve(home.base, invocation.workingDir);
  const command = { program, args, folder, timeoutMs: invocation.timeout, maxOutput: invocation.maxOutputSize };
  const outFile = invocation.outFile && resolve(home.base, invocation.outFile);
  const before = outFile && (await versionOf(outFile));
  if (level !== "OFF")
    log[level.toLowerCase() as Lowercase<typeof level>]("Running %s", mask([program, ...args].join(" ")));
  const { exitValue, stdout, stderr } = await run(command, inputOf(x), x);
  const complaint = stderr.toString();
  if (exitValues.length > 0 && !exitValues.includes(exitValue)) {
    const said = complaint.trim().slice(-STDERR_IN_FAILURE);
    throw execFailure(`${program} has ended with ${exitValue}${said ? `: ${said}` : "."}`, {
      exitValue,
      stderr: complaint,
    });
  }
  if (outFile) x.body = await readOutFile(outFile, before, command, x);
  else x.body = invocation.useStderrOnEmptyStdout && sizeOf(stdout) === 0 ? stderr : stdout;
  x.headers.set("CamelExecExitValue", exitValue);
  x.headers.set("CamelExecStderr", complaint === "" ? null : complaint);
}

const exec = component({
  schemes: ["exec"],
  summary: "Runs a program, with no shell. The body is its input, and its output becomes the body.",
  syntax: "exec:program",
  pathParameters: "executable",
  options,
  omitted: [refused(JAVA_CLASSES, "binding commandExecutor")],
  omittedHeadersOf: unobeyedHeaders,
  prepare: ({ path, options: values }) => invocationOf(path, values),
  produce(endpoint, site) {
    const { path, options: values } = endpoint;
    if (endpoint.dynamic && !isWrittenInStep(site, endpoint))
      throw new Problem("OPTION_INVALID", {
        message: "A message may not choose the program. Write exec:PROGRAM in the step.",
      });
    const usual = invocationOf(path, values);
    const running = new Semaphore();
    const limit = values.outFile === undefined ? values.maxConcurrent : 1;
    const surroundings = { home: site.home, log: site.log, mask: (text: string) => site.mask(text) };
    return async (x) => {
      const invocation = steered(endpoint, x) ?? usual;
      await running.enter(limit, (x as RouteExchange).unit);
      try {
        await invoke(invocation, x, surroundings);
      } finally {
        running.leave();
      }
    };
  },
});

export function start(ctx: BundleContext): void {
  registerComponent(ctx.services, exec);
}
