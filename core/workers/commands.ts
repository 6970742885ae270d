// The shell's stand-in for a command that a bundle has registered in a worker.
import { flag, list, Problem, text, type Command, type Invocation, type Options } from "../api/index.ts";
import type { Group } from "./group.ts";
import type { WorkerLink } from "./link.ts";
import { keyOf } from "./mirrors.ts";
import type { CommandMirror, CommandOutput } from "./protocol.ts";

/** Only the worker can parse a value, so here each is text, unless its kind decides how the words are split. */
function optionsOf(mirrors: CommandMirror["options"]): Options {
  const entries = Object.entries(mirrors).map(([name, mirror]) => {
    const standIn = { flag, list }[mirror.kind as string] ?? text;
    return [name, { ...mirror, parse: standIn(mirror).parse }];
  });
  return Object.fromEntries(entries) as Options;
}

async function linesOf(input: AsyncIterable<string>): Promise<string[]> {
  const lines: string[] = [];
  for await (const line of input) lines.push(line);
  return lines;
}

/** It runs in the first worker that has the bundle. */
export function proxyCommand(group: Group, bundleId: number, mirror: CommandMirror): Command {
  const rendered = new WeakMap<Invocation, string | undefined>();
  const take = (call: Invocation, output: CommandOutput): unknown => {
    rendered.set(call, output.text);
    return output.data;
  };
  async function* stream(link: WorkerLink, call: Invocation, end: () => void): AsyncGenerator<unknown> {
    try {
      for (;;) {
        const output = await link.call("nextOutput", keyOf(call));
        if (!output) return;
        yield take(call, output);
      }
    } finally {
      end();
    }
  }
  return {
    ...mirror,
    arguments: optionsOf(mirror.arguments),
    options: optionsOf(mirror.options),
    confidential: (values) => (mirror.isConfidential ? Object.values(values).flat().filter(Boolean).map(String) : []),
    ...(mirror.renders && { render: (_result, _values, call) => rendered.get(call) ?? "" }),
    async run(values, call) {
      const link = group.workers.find(({ running }) => running.has(bundleId))?.link;
      if (!link) throw new Problem("WORKER_ENDED", { message: `No worker of ${group.settings.name} runs just now.` });
      const key = keyOf(call);
      const end = (): void => {
        call.signal.removeEventListener("abort", end);
        link.invocations.delete(key);
        void link.tell("endCommand", key);
      };
      const { name: typedName, caller, cwd } = call;
      const input = call.input && (await linesOf(call.input));
      link.invocations.set(key, call);
      call.signal.addEventListener("abort", end);
      const order = { key, bundleId, command: mirror.name, typedName, values, caller, cwd, input };
      const output = await link.call("runCommand", order).catch((error: unknown) => {
        end();
        throw error;
      });
      if (!output) return stream(link, call, end);
      end();
      return take(call, output);
    },
  };
}
