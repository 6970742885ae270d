// The control socket carries one JSON object a line. A connection serves one request, and closing it interrupts that
// request.
import type { Socket } from "node:net";

export type Request =
  | { readonly type: "execute"; readonly line: string; readonly cwd: string; readonly colour: boolean }
  | { readonly type: "interact"; readonly cwd: string; readonly terminal: boolean; readonly columns?: number }
  | { readonly type: "status" }
  | { readonly type: "stop" };

/** What follows an `interact` request. */
export type Keyboard =
  | { readonly type: "input"; readonly text: string }
  | { readonly type: "resize"; readonly columns: number }
  | { readonly type: "end" };

export type Reply =
  | { readonly type: "output"; readonly text: string }
  | { readonly type: "progress"; readonly step: string }
  | { readonly type: "done"; readonly exitCode: number; readonly error?: string };

export function send(socket: Socket, message: Request | Keyboard | Reply, sent?: () => void): boolean {
  return socket.write(`${JSON.stringify(message)}\n`, sent);
}

export function receive<Message>(socket: Socket, handle: (message: Message) => void): void {
  let partial = "";
  socket.setEncoding("utf8").on("data", (chunk: string) => {
    const lines = chunk.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop()!;
    try {
      for (const line of lines) handle(JSON.parse(line) as Message);
    } catch (error) {
      socket.destroy(error as Error);
    }
  });
  socket.resume();
}
