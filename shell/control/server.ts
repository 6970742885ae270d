import { once } from "node:events";
import type { Socket } from "node:net";
import { PassThrough, Writable } from "node:stream";
import { explain, finishesWithin } from "../../core/internal/index.ts";
import type { HostedContainer } from "../hosted.ts";
import { receive, send, type Keyboard, type Request } from "./protocol.ts";

/** A command waits for the boot, but not for ever: the shell is how a stuck boot is looked into. */
const BOOT_PATIENCE_MS = 10_000;

/** Serves one connection to the home's socket. Only the home's owner can open it, so the caller is an admin. */
export function serveControl(socket: Socket, container: HostedContainer): void {
  const left = new AbortController();
  const keys = new PassThrough();
  const screen = Object.assign(
    new Writable({
      decodeStrings: false,
      write: (text: string, _encoding, done) => {
        send(socket, { type: "output", text }, () => done());
      },
    }),
    { columns: 80 },
  );
  socket.on("close", () => {
    left.abort();
    screen.destroy();
  });

  const answer = async (request: Request): Promise<number> => {
    const { signal } = left;
    if (request.type === "status") {
      send(socket, {
        type: "output",
        text: `${container.ready ? "Running" : "Starting"} ... (process ${process.pid})\n`,
      });
      return container.ready ? 0 : 1;
    }
    if (request.type === "stop") {
      container.kernel.log.logger("serai.audit").info("local ran: serai stop");
      await container.kernel.stop();
      return 0;
    }
    if (!container.ready) await finishesWithin(BOOT_PATIENCE_MS, container.booted);
    const session = await container.ownerSession(request.cwd);
    if (request.type === "interact") {
      screen.columns = request.columns ?? screen.columns;
      if (!signal.aborted) await session.interact(keys, screen, request.terminal);
      await new Promise((resolve) => screen.end(resolve));
      return !request.terminal && session.failures > 0 ? 1 : 0;
    }
    await session.execute(request.line, {
      signal,
      colour: request.colour,
      write: (text) => send(socket, { type: "output", text }) || once(socket, "drain", { signal }),
      progress: (step) => {
        send(socket, { type: "progress", step });
      },
    });
    return 0;
  };

  receive<Request | Keyboard>(socket, (message) => {
    if (message.type === "input") keys.write(message.text);
    else if (message.type === "end") keys.end();
    else if (message.type === "resize") Object.assign(screen, { columns: message.columns }).emit("resize");
    else {
      void answer(message)
        .then(
          (exitCode) => ({ exitCode }),
          (error: unknown) => ({ exitCode: 1, error: explain(error) }),
        )
        .then((outcome) => send(socket, { type: "done", ...outcome }, () => socket.end()));
    }
  });
}
