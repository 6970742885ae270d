// Replays the tutorials from their pages: each command is run, and must print the lines below it.
import { exec } from "node:child_process";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { attach } from "../support/debugger.ts";
import { freePort, projectRoot, seraiProgram, temporaryFolder, until, writeFiles } from "../support/index.ts";
import { serai } from "../support/serai.ts";
import { blocksOf, copyOfExample, PATIENCE_MS } from "./support.ts";

const PROMPT = /^(\$|serai@local>) (.*)/;
/** A reader looks again until the container has got there. */
const ONLY_LOOKS = /:(list|route-list|diag|query|browse|display|parked)\b/;
/** Stands in for curl, with the options that the tutorials use, since a machine may have none. */
const CURL = `const options = { s: { type: "boolean" }, H: { type: "string", multiple: true }, json: { type: "string" } };
const { values: { H = [], json }, positionals: [url] } = require("node:util").parseArgs({ options, allowPositionals: true });
const headers = [["Content-Type", "application/json"], ["Accept", "application/json"], ...H.map((line) => line.split(": "))];
fetch("http://" + url, { method: json ? "POST" : "GET", headers, body: json }).then((reply) => reply.text()).then(console.log);`;

/** Stands in for npm, without the registry: installing links the packages that this checkout has. */
const NPM = `#!/bin/sh
if [ "$1" = test ]; then exec sh -c "$(node -p 'require("./package.json").scripts.test')"; fi
mkdir node_modules && ln -s "${projectRoot}" node_modules/caravanserai && ln -s ../deploy/greetings node_modules/greetings
`;

const literally = (text) => text.replaceAll(/[.*+?^${}()|[\]\\]/g, "\\$&");
const linesLike = (lines) =>
  new RegExp(lines.map((line) => `^${literally(line).replaceAll("…", ".*")}$`).join("[^]*"), "m");

function commandsIn(lines) {
  const commands = [];
  for (const line of lines) {
    const [, prompt, command] = PROMPT.exec(line) ?? [];
    if (prompt) commands.push({ command, inShell: prompt !== "$", expected: [] });
    else commands.at(-1).expected.push(line);
  }
  return commands;
}

/** A block that starts with a file's name quotes that file, or is for the reader to save. */
function compareOrSave(home, [comment, ...lines]) {
  const path = comment.replace("// ", "");
  const code = lines.join("\n");
  if (!existsSync(join(home, path))) writeFiles(home, { [path]: `${code}\n` });
  else for (const excerpt of code.split("\n…\n")) expect(readFileSync(join(home, path), "utf8")).to.contain(excerpt);
}

function placeOf(home, [comment, quoted]) {
  const file = join(home, comment.replace("// ", ""));
  return { file, line: readFileSync(file, "utf8").split("\n").indexOf(quoted) + 1 };
}

describe("the tutorials", function () {
  this.timeout(3 * PATIENCE_MS);
  let home;
  afterEach(() => serai(["stop", "--home", home]));

  async function replay(page, example) {
    const PORT = await freePort();
    const brokerPort = await freePort();
    const broker = readFileSync(join(projectRoot, "etc/activemq-broker.xml"), "utf8").replace("61616", brokerPort);
    const launcher = (script) => `#!/bin/sh\nexec "${process.execPath}" "${script}" "$@"\n`;
    const bin = temporaryFolder({
      serai: launcher(seraiProgram),
      curl: launcher("$0.cjs"),
      "curl.cjs": CURL,
      npm: NPM,
    });
    for (const program of ["serai", "curl", "npm"]) chmodSync(join(bin, program), 0o755);
    home = example ? writeFiles(copyOfExample(example), { "etc/activemq-broker.xml": broker }) : temporaryFolder();
    const options = {
      cwd: home,
      env: { ...process.env, SERAI_HOME: undefined, PATH: `${bin}:${process.env.PATH}`, PORT },
    };
    const type = (command) =>
      new Promise((resolve) => {
        exec(
          command.replace(":8080", `:${PORT}`).replace(/dev:inspect$/, "dev:inspect 0"),
          options,
          (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr }),
        );
      });

    async function obey({ command, inShell, expected }) {
      for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(100)) {
        const { code, stdout, stderr } = await (inShell ? serai(["client", command], options) : type(command));
        const shownToFail = !ONLY_LOOKS.test(command) && /\[[A-Z_]+\]$/.test(expected.at(-1) ?? "");
        if (linesLike(expected).test(stdout + stderr) && (code !== 0) === shownToFail) return stdout;
        if (!ONLY_LOOKS.test(command) || Date.now() > deadline)
          throw new Error(`${command}\nexited with ${code} and printed:\n${stdout}${stderr}`);
      }
    }

    let inspector;
    let breakpoint;
    async function obeyUnderDebugger(command) {
      const { file, line } = breakpoint;
      const editor = await attach(inspector, file, line);
      await until(() => editor.isBound(), "the breakpoint to bind");
      const answered = obey(command);
      const { originalLine } = await until(() => editor.pauses[0], "the breakpoint").finally(editor.close);
      expect(originalLine + 1).to.equal(line);
      await answered;
      inspector = undefined;
    }

    async function follow(command) {
      const [, folder] = /^cd (\w+)$/.exec(command.command) ?? [];
      if (folder) {
        home = join(home, folder);
        options.cwd = home;
      } else if (inspector) {
        await obeyUnderDebugger(command);
      } else {
        inspector = /ws:\S+/.exec(await obey(command))?.[0];
      }
    }

    for (const { language, lines } of blocksOf(readFileSync(join(projectRoot, "docs", page), "utf8"))) {
      if (language === "console") for (const command of commandsIn(lines)) await follow(command);
      else compareOrSave(home, lines);
      if (inspector && language === "ts") breakpoint = placeOf(home, lines);
    }
  }

  it("from a queue to a database", () => replay("tutorial.md", "partner-metrics"));

  it("orders in TypeScript", () => replay("tutorial-typescript.md"));
});
