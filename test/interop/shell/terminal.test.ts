import { expect } from "chai";
import { seraiProgram, writeFiles } from "../../support/index.ts";
import { bareHome, serai, startServer } from "../../support/serai.ts";
import { openTerminal } from "../peers/tmux.ts";

for (const mode of ["in the foreground", "attached"]) {
  describe(`the shell in a real terminal, ${mode}`, () => {
    let home, server, terminal;
    before(async () => {
      home = bareHome({ "deploy/orders.ts": "export function start() {}" });
      server = mode === "attached" ? await startServer(home) : undefined;
      terminal = openTerminal(home);
      await terminal.shows(/sh>$/);
      await terminal.run(`'${process.execPath}' '${seraiProgram}'`);
    });
    after(async () => {
      terminal.close();
      await server?.stop();
    });

    it("completes commands, options and arguments", async () => {
      for (const [typed, line] of [
        ["bundle:statu", /bundle:status$/],
        ["--js", /--json$/],
        ["ord", /bundle:status --json orders$/],
      ]) {
        terminal.type(typed);
        terminal.press("Tab");
        await terminal.shows(line);
      }
      terminal.press("Enter");
      await terminal.shows(/"Active"\nserai@local>$/);
    });

    it("recalls the line before", async () => {
      await terminal.run("echo again");
      terminal.press("Up", "Enter");
      await terminal.shows(/\nagain\n[^]*\nagain\nserai@local>$/);
    });

    it("colours states", async () => {
      await terminal.run("list");
      expect(terminal.screen("-e")).to.include("\u001B[32mActive");
    });

    it("ends only the running command, or the typed line, at Ctrl-C", async () => {
      terminal.enter("log:tail -n 0");
      await serai(["client", "--home", home, "log:log from afar"]);
      await terminal.shows(/\| from afar/);
      terminal.press("C-c");
      await terminal.shows(/\^C\nserai@local>$/);
      terminal.type("half a line");
      terminal.press("C-c", "C-z");
      await terminal.shows(/half a line\^C\nserai@local>$/);
      expect(await terminal.run("bundle:status orders")).to.equal("Active");
    });

    it("shows what a bundle writes to the console, above the line being typed", async () => {
      terminal.type("echo unfin");
      await terminal.shows(/unfin$/);
      writeFiles(home, { "deploy/orders.ts": 'export function start() { console.log("an order came"); }' });
      await terminal.shows(/\nan order came\nserai@local> echo unfin$/);
      terminal.press("C-u");
    });

    if (mode !== "attached") {
      it("comes back after a restart", async () => {
        terminal.enter("dev:restart");
        await terminal.shows(/Caravanserai .*\n+serai@local>$/);
        expect(await terminal.run("bundle:status orders")).to.equal("Active");
      });
    }

    it("leaves at Ctrl-D, and gives the terminal back", async () => {
      terminal.press("C-d");
      await terminal.shows(/sh>$/);
      expect(await terminal.run("echo exit code $?")).to.equal("exit code 0");
      expect((await serai(["status", "--home", home])).code).to.equal(server ? 0 : 1);
    });
  });
}
