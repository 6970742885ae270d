import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { Schedule } from "caravanserai/camel-core";

/** Quartz's six or seven fields, in which Sunday is 1; or Unix's five, in which Sunday is 0. */
export async function cronSchedule(written: string, timezone: string | undefined): Promise<Schedule> {
  const { Cron } = await import("croner");
  const fields = written.trim().split(/[\s+]+/);
  const isUnix = fields.length === 5 && !fields.includes("?");
  try {
    const pattern = new Cron(fields.join(" ").replaceAll("?", "*"), {
      timezone,
      sloppyRanges: true,
      alternativeWeekdays: !isUnix,
    });
    if (!pattern.nextRun()) throw new Error("it has no time left to fire at");
    return {
      byTimeOfDay: true,
      next: (lastDue, now) => pattern.nextRun(new Date(Math.max(now, lastDue ?? 0)))?.getTime(),
    };
  } catch (error) {
    const message = `The schedule "${fields.join(" ")}" cannot be used: ${messageOf(error).replace(/^Cron\w*: /, "")}`;
    throw new Problem("OPTION_INVALID", {
      message,
      hint: "Write second, minute, hour, day, month and weekday, such as 0+30+6+?+*+MON-FRI.",
    });
  }
}
