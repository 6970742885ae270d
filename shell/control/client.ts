// Loaded by every `serai client`, so it imports nothing of the container.
import type { Socket } from "node:net";
import { receive, send, type Reply, type Request } from "./protocol.ts";

const ERASE_LINE = "\r\u001B[K";

/**
 * Sends a request and prints the replies. Resolves with the exit code, or with nothing if the container went away
 * first.
 */
export function ask(socket: Socket, request: Request): Promise<number | undefined> {
  send(socket, request);
  const { stdout } = process;
  let progressShown = false;
  let exitCode: number | undefined;
  // The reader of a pipe may leave early, as `head` does.
  stdout.on("error", () => {
    exitCode ??= 0;
    socket.destroy();
  });
  stdout.on("drain", () => socket.resume());
  receive<Reply>(socket, (reply) => {
    if (progressShown) process.stderr.write(ERASE_LINE);
    progressShown = reply.type === "progress" && process.stderr.isTTY;
    if (reply.type === "progress" && progressShown)
      process.stderr.write(reply.step.slice(0, process.stderr.columns - 1));
    if (reply.type === "output" && !stdout.write(reply.text)) socket.pause();
    if (reply.type !== "done") return;
    if (reply.error) process.stderr.write(`${reply.error}\n`);
    exitCode = reply.exitCode;
    socket.destroy();
  });
  return new Promise((resolve) => socket.on("error", () => socket.destroy()).on("close", () => resolve(exitCode)));
}

export async function execute(socket: Socket, line: string): Promise<number> {
  const exitCode = await ask(socket, {
    type: "execute",
    line,
    cwd: process.cwd(),
    colour: process.stdout.isTTY && !process.env.NO_COLOR,
  });
  if (exitCode === undefined) process.stderr.write("The container stopped before the command had finished.\n");
  return exitCode ?? 1;
}

/** Joins this terminal to a shell in the running container, which does the line editing. */
export async function attach(socket: Socket): Promise<number> {
  const { stdin, stdout } = process;
  const terminal = Boolean(stdin.isTTY && stdout.isTTY);
  const finished = ask(socket, { type: "interact", cwd: process.cwd(), terminal, columns: stdout.columns });
  if (terminal) stdin.setRawMode(true);
  stdin
    .setEncoding("utf8")
    .on("data", (text: string) => send(socket, { type: "input", text }))
    .on("end", () => send(socket, { type: "end" }));
  stdout.on("resize", () => send(socket, { type: "resize", columns: stdout.columns }));
  const exitCode = await finished;
  if (terminal) stdin.setRawMode(false);
  if (exitCode === undefined) process.stderr.write("\nThe container has stopped.\n");
  return exitCode ?? (terminal ? 0 : 1);
}
