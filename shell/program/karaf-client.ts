// The options of Karaf's bin/client, which scripts pass before the command.
import { connectToOwner } from "../../core/home/lock.ts";
import { clock } from "../../core/internal/index.ts";

const LOGIN = new Set(["-u", "-p", "-k"]);
const TAKE_A_VALUE = new Set([...LOGIN, "-f", "-r", "-d", "-a"]);

export interface KarafClientCall {
  /** The command, without those options. */
  readonly words: readonly string[];
  readonly file: string | undefined;
  /** Reads the commands from standard input, even at a terminal. */
  readonly batch: boolean;
  readonly retries: number;
  readonly delayMs: number;
}

function count(option: string, written: string): number {
  if (/^\d+$/.test(written)) return Number(written);
  throw new Error(`${option} takes a whole number, not "${written}".`);
}

export function readKarafOptions(given: readonly string[]): KarafClientCall {
  const words = [...given];
  const values = new Map<string, string>();
  while (words[0] === "-b" || TAKE_A_VALUE.has(words[0] ?? "")) {
    const option = words.shift()!;
    const value = option === "-b" ? "" : words.shift();
    if (value === undefined) throw new Error(`${option} needs a value.`);
    values.set(option, value);
  }
  if (values.has("-a"))
    throw new Error(
      `serai client reaches the container of a home: name that with --home. For a port, run: ssh -p ${values.get("-a")} USER@HOST`,
    );
  if ([...LOGIN].some((option) => values.has(option)))
    process.stderr.write("The login is not used: serai client is the home's owner, and has the role admin.\n");
  return {
    words,
    file: values.get("-f"),
    batch: values.has("-b"),
    retries: count("-r", values.get("-r") ?? "0"),
    delayMs: count("-d", values.get("-d") ?? "2") * 1000,
  };
}

/** Resolves once a container runs in the home, or the retries are used up. */
export async function awaitContainer(home: string, { retries, delayMs }: KarafClientCall): Promise<void> {
  for (let left = retries; left > 0; left--) {
    const socket = await connectToOwner(home);
    socket?.destroy();
    if (socket) return;
    await clock.sleep(delayMs);
  }
}
