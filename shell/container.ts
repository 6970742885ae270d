import type { Socket } from "node:net";
import { Shell, type Caller, type ShellSession } from "../core/api/index.ts";
import { clock, explain, requireDescriptors } from "../core/internal/index.ts";
import type { ContainerOptions } from "../core/kernel-api.ts";
import { openKernel } from "../core/kernel.ts";
import { send } from "./control/protocol.ts";
import type { HostedContainer } from "./hosted.ts";
import type { ShellHost } from "./session/host.ts";
import type { Session } from "./session/session.ts";

export async function openContainer(options: ContainerOptions, restart?: () => void): Promise<HostedContainer> {
  const kernel = await openKernel(options);
  const host: ShellHost = { container: kernel, startedAt: clock.monotonic(), restart };
  let shellLoaded = false;
  const openSession = async (caller: Caller, cwd: string, local: boolean): Promise<Session> => {
    if (!shellLoaded) requireDescriptors();
    const { Session } = await import("./session/session.ts");
    shellLoaded = true;
    return new Session(host, caller, cwd, local);
  };
  let ready = false;
  let endBoot: () => void;
  const hosted: HostedContainer = {
    kernel,
    booted: new Promise((resolve) => {
      endBoot = resolve;
    }),
    get ready() {
      return ready;
    },
    async boot() {
      try {
        await kernel.boot();
        ready = true;
      } catch (error) {
        await kernel.stop();
        throw error;
      } finally {
        endBoot();
      }
    },
    ownerSession: (cwd) => openSession({ name: "local", role: "admin" }, cwd, true),
  };
  kernel.services.register(Shell, {
    open: (caller, cwd = kernel.home.base) => onFirstUse(() => openSession(caller, cwd, false)),
  });
  const clients = new Set<Socket>();
  // One turn later, so that `serai stop` still gets its answer.
  void kernel.stopped.then(() => setImmediate(() => clients.forEach((socket) => socket.destroySoon())));
  kernel.acceptControl((socket) => {
    clients.add(socket.on("close", () => clients.delete(socket)));
    const serve = async (): Promise<void> => {
      if (!shellLoaded) requireDescriptors();
      (await import("./control/server.ts")).serveControl(socket, hosted);
    };
    serve().catch((error: unknown) =>
      send(socket.resume(), { type: "done", exitCode: 1, error: explain(error) }, () => socket.end()),
    );
  });
  return hosted;
}

function onFirstUse(open: () => Promise<ShellSession>): ShellSession {
  let opened: Promise<ShellSession> | undefined;
  const session = (): Promise<ShellSession> => {
    opened ??= open();
    return opened;
  };
  return {
    execute: async (line, output) => (await session()).execute(line, output),
    invoke: async (words, signal) => (await session()).invoke(words, signal),
    complete: async (line) => (await session()).complete(line),
    interact: async (input, output, terminal) => (await session()).interact(input, output, terminal),
  };
}
