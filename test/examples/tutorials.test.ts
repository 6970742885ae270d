// Replays the tutorials from their pages: each command is run, and must print the lines below it.
import { exec } from "node:child_process";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { freePort, projectRoot, seraiProgram, temporaryFolder, writeFiles } from "../support/index.ts";
import { serai } from "../support/serai.ts";
import { blocksOf, copyOfExample, PATIENCE_MS } from "./support.ts";

const PROMPT = /^(\$|serai@local>) (.*)/;
/** A reader looks again until the container has got there. */
const ONLY_LOOKS = /:(list|route-list|diag|query|browse|display|parked)\b/;
/** Stands in for curl, with the options that the tutorials use, since a machine may have none. */
const CURL = `const options = { s: { type: "boolean" }, H: { type: "string", multiple: true }, json: { type: "string" } };
const { values: { H = [], json }, positionals: [url] } = require("node:util").parseArgs({ options, allowPositionals: true });
const headers = [["Content-Type", "application/json"], ["Accept", "application/json"], ...H.map((line) => line.split(": "))];
fetch("http://" + url, { method: "POST", headers, body: json }).then((reply) => reply.text()).then(console.log);`;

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

describe("the tutorials", function () {
  this.timeout(3 * PATIENCE_MS);
  let home;
  afterEach(() => serai(["stop", "--home", home]));

  async function replay(page, example) {
    const PORT = await freePort();
    const brokerPort = await freePort();
    const broker = readFileSync(join(projectRoot, "etc/activemq-broker.xml"), "utf8").replace("61616", brokerPort);
    const launcher = (script) => `#!/bin/sh\nexec "${process.execPath}" "${script}" "$@"\n`;
    const bin = temporaryFolder({ serai: launcher(seraiProgram), curl: launcher("$0.cjs"), "curl.cjs": CURL });
    for (const program of ["serai", "curl"]) chmodSync(join(bin, program), 0o755);
    home = writeFiles(copyOfExample(example), { "etc/activemq-broker.xml": broker });
    const options = {
      cwd: home,
      env: { ...process.env, SERAI_HOME: undefined, PATH: `${bin}:${process.env.PATH}`, PORT },
    };
    const type = (command) =>
      new Promise((resolve) => {
        exec(command.replace(":8080", `:${PORT}`), options, (error, stdout, stderr) =>
          resolve({ code: error?.code ?? 0, stdout, stderr }),
        );
      });

    async function obey({ command, inShell, expected }) {
      for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(100)) {
        const { code, stdout, stderr } = await (inShell ? serai(["client", command], options) : type(command));
        const shownToFail = !ONLY_LOOKS.test(command) && /\[[A-Z_]+\]$/.test(expected.at(-1) ?? "");
        if (linesLike(expected).test(stdout + stderr) && (code !== 0) === shownToFail) return;
        if (!ONLY_LOOKS.test(command) || Date.now() > deadline)
          throw new Error(`${command}\nexited with ${code} and printed:\n${stdout}${stderr}`);
      }
    }

    for (const { language, lines } of blocksOf(readFileSync(join(projectRoot, "docs", page), "utf8"))) {
      if (language === "ts") compareOrSave(home, lines);
      else for (const command of commandsIn(lines)) await obey(command);
    }
  }

  it("from a queue to a database", () => replay("tutorial.md", "partner-metrics"));

  it("orders in TypeScript", () => replay("tutorial-typescript.md", "orders"));
});
