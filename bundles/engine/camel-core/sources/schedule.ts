/** When a source fires. Firings that were missed are not made up for. */
export interface Schedule {
  /** Its times are times of day. Otherwise they are on the monotonic clock. */
  readonly byTimeOfDay: boolean;
  /** When to fire next, given when the last firing was due. Undefined ends it. */
  next(lastDue: number | undefined, now: number): number | undefined;
}

/** Setting the machine's clock does not move it. */
export function intervalSchedule(delay: number, period: number, fixedRate: boolean): Schedule {
  return {
    byTimeOfDay: false,
    next(lastDue, now) {
      if (lastDue === undefined) return now + delay;
      return fixedRate ? Math.max(lastDue + period, now) : now + period;
    },
  };
}
