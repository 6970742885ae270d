import { Console } from "node:console";
import { Writable } from "node:stream";
import type { Logger } from "../api/index.ts";
import { stackOf } from "./stacks.ts";

/** A `console` that writes to a bundle's logger. */
export function consoleFor(log: Logger): Console {
  let level: "debug" | "info" | "warn" | "error" = "info";
  let formatter: Console | undefined;
  const sink = (): Writable =>
    new Writable({
      write(line: Buffer, _encoding, done) {
        log[level](line.toString().replace(/\n$/, ""));
        done();
      },
    });
  const levelOf = (method: string): typeof level =>
    method === "debug" || method === "warn" || method === "error" ? method : "info";
  const methods = Object.keys(Console.prototype).map((method) => [
    method,
    (...values: unknown[]) => {
      level = levelOf(method);
      formatter ??= new Console({ stdout: sink(), colorMode: false });
      Reflect.apply(
        formatter[method as "log"],
        formatter,
        values.map((value) => (value instanceof Error ? stackOf(value) : value)),
      );
    },
  ]);
  return { ...Object.fromEntries(methods), Console } as Console;
}
