import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { send, type Reply, type Request } from "../control/protocol.ts";

/** Asks another container, and gives its replies until it hangs up. Leaving the loop interrupts the request. */
export async function* replies(socket: Socket, request: Request, signal?: AbortSignal): AsyncGenerator<Reply> {
  const lines = createInterface({ input: socket, signal });
  socket.on("close", () => lines.close());
  send(socket, request);
  try {
    for await (const line of lines) yield JSON.parse(line) as Reply;
  } catch (error) {
    // A container that stops may reset the connection.
    if (error !== socket.errored) throw error;
  } finally {
    socket.on("error", () => undefined).destroy();
  }
}
