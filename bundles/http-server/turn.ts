let arrived: (() => void)[] = [];

/**
 * Goes on once every socket has been read in this turn. Messages then pass each stage together, and not one by one between
 * system calls, which keeps that stage's code in the processor's cache.
 */
export function afterReading(action: () => void): void {
  if (arrived.push(action) > 1) return;
  setImmediate(() => {
    const actions = arrived;
    arrived = [];
    for (const each of actions) each();
  });
}
