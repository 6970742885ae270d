// Runs one program to its end.
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { clock, flowClock, Outage, permanent } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { javaError, keepStream, type LazyBody } from "caravanserai/values";

const EXEC_EXCEPTION = "org.apache.camel.component.exec.ExecException";
/** How long a program has to end by itself once it has been asked to. */
const GRACE_MS = 2000;
const LONGEST_STDERR = 1 << 20;

export interface Command {
  readonly program: string;
  readonly args: readonly string[];
  readonly folder: string;
  /** 0 for no limit. */
  readonly timeoutMs: number;
  readonly maxOutput: number;
}

export interface Result {
  readonly exitValue: number;
  readonly stdout: Buffer | LazyBody;
  /** Its last megabyte. */
  readonly stderr: Buffer;
}

export function execFailure(message: string, fields: object = {}): Error {
  return Object.assign(javaError(EXEC_EXCEPTION, message), fields);
}

export async function* limited(content: Readable, { program, maxOutput }: Command): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of content as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxOutput)
      throw permanent(execFailure(`${program} has written more than maxOutputSize, ${maxOutput} bytes.`));
    yield chunk;
  }
}

async function tailOf(content: Readable): Promise<Buffer> {
  let tail = Buffer.alloc(0);
  for await (const chunk of content as AsyncIterable<Buffer>)
    tail = Buffer.concat([tail, chunk]).subarray(-LONGEST_STDERR);
  return tail;
}

/** The program leads a group of its own, so that what it has started ends with it. */
async function end(child: ChildProcess, exited: Promise<unknown>): Promise<void> {
  const signalGroup = (signal: NodeJS.Signals): void => {
    try {
      process.kill(-child.pid!, signal);
    } catch {
      // All of them have ended.
    }
  };
  signalGroup("SIGTERM");
  const timer = clock.after(GRACE_MS, () => signalGroup("SIGKILL"));
  await exited;
  timer.cancel();
  signalGroup("SIGKILL");
  for (const stream of child.stdio) stream?.destroy();
}

async function start({ program, args, folder }: Command): Promise<ChildProcess> {
  let child: ChildProcess;
  try {
    child = spawn(program, args, { cwd: folder, detached: true });
  } catch (error) {
    // The arguments hold a NUL, or are too long.
    throw permanent(
      execFailure(`${program} cannot be given these arguments (${(error as NodeJS.ErrnoException).code}).`),
    );
  }
  await once(child, "spawn").catch(({ code }: NodeJS.ErrnoException) => {
    const cause = code === "ENOENT" ? `it is not there, or its folder ${folder} is not` : String(code);
    throw new Outage(`The program ${program}`, cause, undefined, { trouble: "cannot be started" });
  });
  return child;
}

/** `input` becomes its standard input. It need not read that. */
export async function run(command: Command, input: Readable | undefined, x: Exchange): Promise<Result> {
  const { program, timeoutMs } = command;
  const child = await start(command).catch((error: unknown) => {
    input?.destroy();
    throw error;
  });
  const exited = once(child, "exit") as Promise<[number | null, string | null]>;
  let cutOff!: (reason: unknown) => void;
  const interrupted = new Promise<never>((_resolve, reject) => {
    cutOff = reject;
  });
  const timer =
    timeoutMs > 0
      ? flowClock.after(timeoutMs, () => cutOff(execFailure(`${program} has not ended within ${timeoutMs} ms.`)))
      : undefined;
  const stopListening = x.unit.onAbort(cutOff);
  child.stdin!.on("error", () => undefined);
  if (input) input.on("error", cutOff).pipe(child.stdin!);
  else child.stdin!.end();
  try {
    const outputs = Promise.all([keepStream(limited(child.stdout!, command), x), tailOf(child.stderr!), exited]);
    const [stdout, stderr, [exitValue, signal]] = await Promise.race([outputs, interrupted]);
    if (exitValue === null) throw execFailure(`${program} was ended by ${signal}.`);
    return { exitValue, stdout, stderr };
  } catch (error) {
    await end(child, exited);
    throw error;
  } finally {
    timer?.cancel();
    stopListening();
    input?.destroy();
  }
}
