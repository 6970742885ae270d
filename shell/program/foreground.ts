import { PassThrough } from "node:stream";
import type { ContainerOptions } from "../../core/kernel-api.ts";
import { connectToOwner } from "../../core/home/lock.ts";
import { renderDiagnosis, troubles } from "../commands/diagnosis.ts";
import { attach } from "../control/client.ts";
import { logWriter } from "../session/log-output.ts";
import { host } from "./host.ts";

/** A bare `serai`: the container with its shell in this terminal, or the shell of the one that already runs. */
export async function foreground(options: ContainerOptions & { readonly home: string }): Promise<number> {
  const socket = options.safe ? undefined : await connectToOwner(options.home);
  const { stdin, stdout } = process;
  const terminal = Boolean(stdin.isTTY && stdout.isTTY);
  if (socket && terminal) stdout.write(`Attached to the container in ${options.home}. It runs on when you leave.\n`);
  if (socket) return attach(socket);
  let failures = 0;
  await host(options, async (container) => {
    const { kernel } = container;
    const write = logWriter(stdout);
    const unsubscribe = kernel.log.subscribe((entry) => entry.console && write(entry.message));
    await container.boot().finally(unsubscribe);
    if (terminal)
      for (const trouble of troubles(kernel)) stdout.write(`${kernel.log.mask(renderDiagnosis(trouble))}\n\n`);
    const session = await container.ownerSession(process.cwd());
    // The shell gets a stream of its own, which can be ended when the container stops while stdin lives on for a
    // restart.
    const keys = Object.assign(stdin.pipe(new PassThrough()), { setRawMode: (raw: boolean) => stdin.setRawMode(raw) });
    void kernel.stopped.then(() => {
      stdin.unpipe(keys);
      keys.destroy();
    });
    await session.interact(keys, stdout, terminal);
    failures += session.failures;
    await kernel.stop();
  });
  return !terminal && failures > 0 ? 1 : 0;
}
