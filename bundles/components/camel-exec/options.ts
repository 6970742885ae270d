import { choice, duration, flag, integer, Problem, size, text } from "caravanserai";
import { noEffect, type Endpoint, type Omitted } from "caravanserai/camel-core";
import { readOptions, splitList } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { isNothing, toText } from "caravanserai/values";
import { splitArguments } from "./arguments.ts";

export const options = {
  args: text({ doc: "The arguments, with spaces between them. Quotes keep spaces.", default: "" }),
  workingDir: text({ doc: "The folder that it runs in; the home by default.", default: "" }),
  timeout: duration({ doc: "It is ended after this long, and the message fails; 0 for no limit.", default: "1h" }),
  exitValues: text({ doc: "The exit values that mean success, such as 0,1; empty for any.", default: "0" }),
  outFile: text({ doc: "A file that it writes, which becomes the body in place of its output." }),
  useStderrOnEmptyStdout: flag({ doc: "If it has no output, the body is what it wrote to stderr." }),
  commandLogLevel: choice(["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "OFF"], {
    doc: "The level at which each run is logged.",
    default: "DEBUG",
  }),
  allowControlHeaders: flag({
    doc: "Lets headers such as CamelExecCommandArgs stand in for the program and these options.",
  }),
  maxOutputSize: size({ doc: "More output fails the message. Large output is kept on disk.", default: "1gb" }),
  maxConcurrent: integer({ doc: "How many of it run at once; further messages wait.", default: 16, min: 1 }),
};

export type ExecEndpoint = Endpoint<typeof options>;

const PROGRAM_HEADER = "CamelExecCommandExecutable";
const ARGUMENTS_HEADER = "CamelExecCommandArgs";
const OPTION_HEADERS = [
  ["CamelExecCommandWorkingDir", "workingDir"],
  ["CamelExecCommandTimeout", "timeout"],
  ["CamelExecExitValues", "exitValues"],
  ["CamelExecCommandOutFile", "outFile"],
  ["CamelExecUseStderrOnEmptyStdout", "useStderrOnEmptyStdout"],
  ["CamelExecCommandLogLevel", "commandLogLevel"],
] as const;
const CONTROL_HEADERS = [PROGRAM_HEADER, ARGUMENTS_HEADER, ...OPTION_HEADERS.map(([header]) => header)];

export function unobeyedHeaders({ options: { allowControlHeaders } }: ExecEndpoint): Omitted[] {
  const remedy = "A message that has it fails. To have it obeyed, add allowControlHeaders=true.";
  return allowControlHeaders ? [] : [noEffect(remedy, CONTROL_HEADERS.join(" "))];
}

export type Invocation = Omit<ExecEndpoint["options"], "args" | "exitValues"> & {
  readonly program: string;
  readonly args: readonly string[];
  /** With none, any will do. */
  readonly exitValues: readonly number[];
};

export function invocationOf(program: string, values: ExecEndpoint["options"]): Invocation {
  const exitValues = splitList(values.exitValues).map(Number);
  if (program === "") throw new Problem("OPTION_INVALID", { message: "exec: needs a program, as in exec:sort." });
  if (!exitValues.every(Number.isInteger))
    throw new Problem("OPTION_INVALID", { message: `"exitValues" must be like 0,1, not "${values.exitValues}".` });
  return { ...values, program, args: splitArguments(values.args), exitValues };
}

/** As the message's headers change it, if they do. They are removed, so that they steer no later program. */
export function steered({ path, options: values }: ExecEndpoint, x: Exchange): Invocation | undefined {
  const present = CONTROL_HEADERS.filter((name) => !isNothing(x.headers.get(name)));
  if (present.length === 0) return undefined;
  if (!values.allowControlHeaders)
    throw new Problem("OPTION_MISSING", {
      message: `The message has the header ${present[0]}, and exec:${path} obeys it only with allowControlHeaders=true.`,
    });
  const changes = OPTION_HEADERS.filter(([header]) => present.includes(header));
  const read = readOptions(
    options,
    changes.map(([header, name]) => [name, toText(x.headers.get(header))]),
    { subject: "exec:" },
  );
  const changed = { ...values, ...Object.fromEntries(changes.map(([, name]) => [name, read[name]])) };
  const invocation = invocationOf(toText(x.headers.get(PROGRAM_HEADER) ?? path), changed);
  const args = x.headers.get(ARGUMENTS_HEADER);
  for (const name of present) x.headers.delete(name);
  if (isNothing(args)) return invocation;
  return { ...invocation, args: Array.isArray(args) ? args.map((item) => toText(item)) : splitArguments(toText(args)) };
}
