import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import yargs from "yargs";
import { didYouMean, explain } from "../../core/internal/index.ts";
import { product } from "../../core/product.ts";

const COMMANDS = [
  "server",
  "start",
  "stop",
  "restart",
  "status",
  "client",
  "deploy",
  "run",
  "check",
  "build",
  "new",
  "migrate",
];
const safe = { type: "boolean", describe: "Boot without users' bundles" } as const;
const strict = { type: "boolean", describe: "Run exactly what deploy/ and etc/ hold, or exit non-zero" } as const;

function homeOf({ home }: { home: string | undefined }): string {
  return resolve(home ?? process.env.SERAI_HOME ?? ".");
}

/**
 * One word is a shell line. Several are a command and its arguments, which the caller's own shell has already split.
 */
async function clientLine(
  words: readonly string[],
  file: string | undefined,
  batch = false,
): Promise<string | undefined> {
  if (file !== undefined) return (await import("../session/files.ts")).readScript(".", file);
  if (words.length > 1) return words.map((await import("../session/grammar.ts")).quote).join(" ");
  return words[0] ?? (process.stdin.isTTY && !batch ? undefined : text(process.stdin));
}

async function client(home: string, given: readonly string[], file: string | undefined): Promise<number> {
  const { awaitContainer, readKarafOptions } = await import("./karaf-client.ts");
  const call = readKarafOptions(given);
  const line = await clientLine(call.words, file ?? call.file, call.batch);
  await awaitContainer(home, call);
  return (await import("./remote.ts")).client(home, line);
}

function deployLine({
  files,
  dryRun,
  force,
}: {
  files: string[];
  dryRun?: boolean;
  force?: boolean;
}): Promise<string | undefined> {
  const flags = [...(dryRun ? ["--dry-run"] : []), ...(force ? ["--force"] : [])];
  return clientLine(["deploy:apply", ...flags, ...files.map((file) => resolve(file))], undefined);
}

/** Resolves with the exit code. A call that cannot be understood gives 2. */
export async function runProgram(args: readonly string[]): Promise<number> {
  let action: (() => Promise<number>) | undefined;
  const does =
    <Given>(run: (given: Given) => Promise<number>) =>
    (given: Given): void => {
      action = () => run(given);
    };
  const program = yargs(args)
    .scriptName("serai")
    .usage("serai [command]\n\nCaravanserai, a modular container for Node.js.")
    .parserConfiguration({ "parse-numbers": false, "parse-positional-numbers": false })
    .option("home", {
      type: "string",
      requiresArg: true,
      describe: "The folder with etc/, deploy/ and data/",
      defaultDescription: "$SERAI_HOME, or the current folder",
    })
    .option("profile", {
      type: "string",
      requiresArg: true,
      describe: "Lay etc/profiles/NAME over etc/; several with commas",
      defaultDescription: "$SERAI_PROFILE",
    })
    // By way of the environment it also reaches the process that `start` spawns.
    .middleware(({ profile }) => {
      if (profile !== undefined) process.env.SERAI_PROFILE = [profile].flat().join(",");
    })
    .command(
      "$0",
      "Run the container with its shell, or attach to the running one",
      (call) => call.options({ safe }),
      does(async (given) => (await import("./foreground.ts")).foreground({ home: homeOf(given), safe: given.safe })),
    )
    .command(
      "server",
      "Run the container without a shell, logging to standard output too",
      (call) => call.options({ safe, strict }),
      does(async (given) =>
        (await import("./host.ts")).server({ home: homeOf(given), safe: given.safe, strict: given.strict }),
      ),
    )
    .command(
      "start",
      "Start the container in the background, and wait until it is ready",
      (call) => call.options({ safe, strict }),
      does(async (given) => (await import("./background.ts")).start(homeOf(given), given)),
    )
    .command(
      "stop",
      "Drain and stop the running container",
      (call) => call,
      does(async (given) => (await import("./remote.ts")).stop(homeOf(given))),
    )
    .command(
      "restart",
      "Drain and stop the container if it runs, and start it in the background",
      (call) => call.options({ safe, strict }),
      does(async (given) => {
        await (await import("./remote.ts")).stopIfRunning(homeOf(given));
        return (await import("./background.ts")).start(homeOf(given), given);
      }),
    )
    .command(
      "status",
      "Tell whether the container runs",
      (call) => call,
      does(async (given) => (await import("./remote.ts")).status(homeOf(given))),
    )
    .command(
      "client",
      'Run a shell line in the running container: serai client "COMMAND"',
      (call) =>
        call
          .strict(false)
          .parserConfiguration({
            "unknown-options-as-args": true,
            "parse-numbers": false,
            "parse-positional-numbers": false,
          })
          .option("file", {
            type: "string",
            requiresArg: true,
            describe: "Run this script; standard input is read when there is no line",
          }),
      does((given) => client(homeOf(given), given._.slice(1).map(String), given.file)),
    )
    .command(
      "deploy <files..>",
      "Deploy files to the running container as one change; non-zero unless they all run",
      (call) =>
        call.positional("files", { type: "string", array: true, demandOption: true }).options({
          "dry-run": { type: "boolean", describe: "Print what would restart, and change nothing" },
          force: { type: "boolean", describe: "Also run content that was rolled back, stopped or uninstalled by hand" },
        }),
      does(async (given) => (await import("./remote.ts")).client(homeOf(given), await deployLine(given))),
    )
    .command(
      "run <files..>",
      "Run files or bundle folders in a throwaway home, reloading on save",
      (call) =>
        call.positional("files", { type: "string", array: true, demandOption: true }).option("once", {
          type: "boolean",
          default: false,
          describe: "Exit when the work is done, non-zero if any failed",
        }),
      does(async ({ files, once }) => (await import("./run.ts")).run(files, once)),
    )
    .command(
      "check [files..]",
      "Validate files, or a whole home, without running them",
      (call) =>
        call
          .positional("files", { type: "string", array: true })
          .option("json", { type: "boolean", default: false, describe: "Print the problems as JSON" }),
      does(async (given) => (await import("./check.ts")).check(given.files ?? [], homeOf(given), given.json)),
    )
    .command(
      "build",
      "Fetch and compile the home ahead of time, so that an image boots offline",
      (call) => call,
      does(async (given) => (await import("./build.ts")).build(homeOf(given))),
    )
    .command(
      "new <name>",
      "Create a bundle project with types and a test, or a whole application",
      (call) =>
        call.positional("name", { type: "string", demandOption: true }).option("app", {
          type: "boolean",
          default: false,
          describe: "A home in git: bundles, a feature, profiles, tests and a Dockerfile",
        }),
      does(async ({ name, app }) => (await import("./scaffold.ts")).scaffold(name, app)),
    )
    .command(
      "migrate <source>",
      "Write a home from a Maven project, a Karaf or WSO2 home, or an archive",
      (call) =>
        call.positional("source", { type: "string", demandOption: true }).option("into", {
          type: "string",
          describe: "The new home's folder; by default NAME-serai, beside the source",
        }),
      does(async ({ source, into }) => (await import("../migrate/migrate.ts")).migrate(source, into)),
    )
    .strict()
    .version(product.version)
    .alias("help", "h")
    .wrap(Math.min(120, process.stdout.columns || 120))
    .exitProcess(false)
    .fail(false);
  try {
    await program.parseAsync();
  } catch (error) {
    const { message } = error as Error;
    if (/^Unknown argument: clean(?:all)?$/.test(message)) {
      process.stderr.write(`${explain((await import("../session/karaf-answers.ts")).cleanRefusal())}\n`);
      return 2;
    }
    const similar = didYouMean(/^Unknown arguments?: (\w{3,})/.exec(message)?.[1] ?? "", COMMANDS);
    process.stderr.write(
      `${message}\n  ${similar ?? 'See "serai --help". A command of the shell is run with "serai client COMMAND".'}\n`,
    );
    return 2;
  }
  return (await action?.()) ?? 0;
}
