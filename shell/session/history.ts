import { readFileSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../core/internal/index.ts";
import type { Session } from "./session.ts";

export const HISTORY_SIZE = 500;

function historyFile({ container, caller }: Session): string {
  return join(container.home.data, "history", `${encodeURIComponent(caller.name)}.txt`);
}

/** The caller's lines from earlier sessions, oldest first. */
export function storedHistory(session: Session): string[] {
  try {
    return readFileSync(historyFile(session), "utf8").split("\n").filter(Boolean);
  } catch {
    return [];
  }
}

export function remember(session: Session, line: string): void {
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
