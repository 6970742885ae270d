import { once } from "node:events";
import { Problem, type Logger, type ShellSession } from "caravanserai";
import { decodeDefinition, explain } from "caravanserai/internal";
import type { ServerChannel, Session } from "ssh2";

const CTRL_C = 3;
const LONGEST_SCRIPT = 1 << 20;
const INTERRUPTED = 130;

async function readScript(channel: ServerChannel): Promise<string> {
  const chunks: Buffer[] = [];
  let length = 0;
  // The channel is still needed for the output.
  for await (const chunk of channel.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    length += chunk.length;
    if (length > LONGEST_SCRIPT)
      throw new Problem("COMMAND_FAILED", { message: "A script over SSH may be 1 MB at most." });
    chunks.push(chunk);
  }
  return decodeDefinition(Buffer.concat(chunks), "the script");
}

/**
 * One SSH session: the prompt on a terminal, else a command, else the script on its input. Forwarding and SFTP are
 * refused, having no listener.
 */
export function serveSession(session: Session, shell: ShellSession, log: Logger): void {
  const interrupt = new AbortController();
  const { signal } = interrupt;
  let columns: number | undefined;
  let resized: (() => void) | undefined;
  let used = false;
  // The client's terminal is raw, and does not return the cursor by itself.
  const forClient = (text: string): string => (columns === undefined ? text : text.replaceAll(/\r?\n/g, "\r\n"));

  const execute = async (channel: ServerChannel, script: string): Promise<number> => {
    const terminal = columns !== undefined;
    channel.on("data", (keys: Buffer) => {
      if (terminal && keys.includes(CTRL_C)) interrupt.abort();
    });
    await shell.execute(script, {
      signal,
      colour: terminal,
      write: (text) => channel.write(forClient(text)) || once(channel, "drain", { signal }),
    });
    return signal.aborted ? INTERRUPTED : 0;
  };
  const interact = async (channel: ServerChannel): Promise<number> => {
    resized = () => {
      Object.assign(channel, { columns }).emit("resize");
    };
    resized();
    await shell.interact(channel, channel, true);
    return 0;
  };
  const run = async (channel: ServerChannel, work: (channel: ServerChannel) => Promise<number>): Promise<void> => {
    channel.on("close", () => interrupt.abort()).on("error", () => interrupt.abort());
    const status = await work(channel).catch(async (error: unknown) => {
      await new Promise((resolve) => channel.stderr.write(forClient(`${explain(error)}\n`), resolve));
      return 1;
    });
    channel.exit(status);
    channel.resume().end();
  };
  const begin = (
    accept: () => ServerChannel,
    reject: (() => void) | undefined,
    work: (channel: ServerChannel) => Promise<number>,
  ): void => {
    if (used) return reject?.();
    used = true;
    run(accept(), work).catch((error: unknown) => log.debug(error, "An SSH session ended early"));
  };

  // A request that wants no reply comes without `accept`.
  session.on("pty", (accept: (() => void) | undefined, _reject, { cols }) => {
    columns = cols || 80;
    accept?.();
  });
  session.on("window-change", (accept: (() => void) | undefined, _reject, { cols }) => {
    if (columns !== undefined) columns = cols || columns;
    resized?.();
    accept?.();
  });
  session.on("signal", (accept: (() => void) | undefined) => {
    interrupt.abort();
    accept?.();
  });
  session.on("close", () => interrupt.abort());
  session.on("exec", (accept, reject, { command }) => begin(accept, reject, (channel) => execute(channel, command)));
  session.on("shell", (accept, reject) =>
    begin(accept, reject, async (channel) =>
      columns === undefined ? execute(channel, await readScript(channel)) : interact(channel),
    ),
  );
}
