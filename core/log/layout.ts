import type { LogEntry } from "../api/index.ts";

export function localTime(time: number): string {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, -1).replace(".", ",");
}

/**
 * Further lines are indented and control characters escaped, so that a message can neither forge an entry nor steer a
 * terminal.
 */
export function contained(text: string): string {
  return text
    .replaceAll(/\r?\n/g, "\n\t")
    .replaceAll(/[^\P{Cc}\n\t]/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

export function textLine({ time, level, logger, bundle, message, fields, stack }: LogEntry): string {
  const details = (fields ? ` ${JSON.stringify(fields)}` : "") + (stack ? `\n${stack}` : "");
  const cells = [
    localTime(time),
    level.padEnd(5),
    logger.padEnd(32),
    `${bundle.id} - ${bundle.name} - ${bundle.version}`,
    message + details,
  ];
  return contained(cells.join(" | "));
}

export function jsonLine({ time, level, logger, bundle, message, fields, stack }: LogEntry): string {
  return JSON.stringify({ ...fields, time: new Date(time).toISOString(), level, logger, bundle, msg: message, stack });
}
