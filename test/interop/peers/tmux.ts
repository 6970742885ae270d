import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { temporaryFolder, until } from "../../support/index.ts";

/** A real terminal with `sh` in it, on a tmux server of its own. */
export function openTerminal(cwd) {
  const socket = join(temporaryFolder(), "tmux");
  const tmux = (...words) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...words], {
      encoding: "utf8",
      stdio: "pipe",
      env: { ...process.env, NO_COLOR: undefined },
    });
  tmux("new-session", "-d", "-x", "220", "-y", "60", "-c", cwd, "env PS1='sh> ' sh");
  const screen = (...flags) =>
    tmux("capture-pane", "-p", "-J", "-S", "-", ...flags)
      .replaceAll(/ +$/gm, "")
      .trimEnd();
  const terminal = {
    screen,
    type: (text) => {
      tmux("send-keys", "-l", "--", text.replace(/;$/, "\\;"));
    },
    /** Keys by tmux's names, such as Tab, Up and C-c. */
    press: (...keys) => {
      tmux("send-keys", ...keys);
    },
    async shows(pattern, timeoutMs) {
      await until(() => pattern.test(screen()), String(pattern), timeoutMs).catch((error) => {
        throw new Error(`${error.message} on this screen:\n${screen()}`);
      });
      return screen();
    },
    /** Types a line on an empty screen. */
    enter(line) {
      tmux("send-keys", "-R", ";", "clear-history");
      terminal.type(line);
      terminal.press("Enter");
    },
    /** Runs a line, and gives what stands between it and the next prompt. */
    async run(line, timeoutMs) {
      terminal.enter(line);
      return (await terminal.shows(/\S[^]*\n(serai@\w+|sh)>$/, timeoutMs))
        .trimStart()
        .split("\n")
        .slice(1, -1)
        .join("\n");
    },
    close: () => {
      tmux("kill-server");
    },
  };
  return terminal;
}
