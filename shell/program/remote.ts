import { connectToOwner } from "../../core/home/lock.ts";
import { ask, attach, execute } from "../control/client.ts";

function notRunning(home: string): number {
  process.stderr.write(
    `No container runs in ${home}.\n  Start one with "serai start", or name another home with --home.\n`,
  );
  return 1;
}

/** Runs a line or a script in the running container; without one, opens its shell. */
export async function client(home: string, line: string | undefined): Promise<number> {
  const socket = await connectToOwner(home);
  if (!socket) return notRunning(home);
  return line === undefined ? attach(socket) : execute(socket, line);
}

export async function status(home: string): Promise<number> {
  const socket = await connectToOwner(home);
  const exitCode = socket && (await ask(socket, { type: "status" }));
  if (exitCode === undefined) process.stdout.write("Not Running ...\n");
  return exitCode ?? 1;
}

/** Returns once the container has drained and freed its home. */
export async function stop(home: string): Promise<number> {
  const socket = await connectToOwner(home);
  if (!socket) return notRunning(home);
  // The container closes the socket as it frees the home, so an answer may not come.
  return (await ask(socket, { type: "stop" })) ?? 0;
}

export async function stopIfRunning(home: string): Promise<void> {
  const socket = await connectToOwner(home);
  if (socket) await ask(socket, { type: "stop" });
}
