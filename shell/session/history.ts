import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Caller, Container } from "../../core/api/index.ts";
import { writeFileAtomic } from "../../core/internal/index.ts";

export interface HistoryOwner {
  readonly container: Container;
  readonly caller: Caller;
}

export const HISTORY_SIZE = 500;

function historyFile({ container, caller }: HistoryOwner): string {
  return join(container.home.data, "history", `${encodeURIComponent(caller.name)}.txt`);
}

/** The caller's lines from earlier sessions, oldest first. */
export function storedHistory(session: HistoryOwner): string[] {
  try {
    return readFileSync(historyFile(session), "utf8").split("\n").filter(Boolean);
  } catch {
    return [];
  }
}

/** Unless it holds a secret. */
export function remember(session: HistoryOwner, line: string): void {
  if (!line.trim() || session.container.log.mask(line) !== line) return;
  try {
    writeFileAtomic(
      historyFile(session),
      `${[...storedHistory(session), line].slice(-HISTORY_SIZE).join("\n")}\n`,
      0o600,
    );
  } catch (error) {
    // A full disk is just when the shell is needed.
    session.container.log.logger("serai.shell").debug(error, "The history was not saved.");
  }
}
