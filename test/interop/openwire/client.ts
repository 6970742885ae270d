import { join } from "node:path";
import { until } from "../../support/index.ts";
import { compileJava } from "../peers/activemq.ts";

let compiled;

/** One JVM that runs the scenarios of `java/` one after another. `run` gives the lines that a scenario printed. */
export async function startJavaClient() {
  compiled ??= compileJava(join(import.meta.dirname, "java"));
  const program = (await compiled).start("Client");
  return {
    ...program,
    async run(scenario, url, ...args) {
      program.lines.length = 0;
      program.write([scenario, url, ...args].join(" "));
      await until(
        () => /^(done$|failed )/.test(program.lines.at(-1)),
        `${scenario}, which printed ${program.lines}`,
        120_000,
      );
      if (program.lines.at(-1) !== "done") throw new Error(program.lines.join("\n"));
      return program.lines.slice(0, -1);
    },
  };
}
