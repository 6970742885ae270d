/** The rest waits a turn, so that the disk or a back end has the first ones to work on meanwhile. */
const MOST_IN_A_TURN = 64;

const arrived: (() => void)[] = [];
let scheduled = false;

function takeTurn(): void {
  try {
    for (const action of arrived.splice(0, MOST_IN_A_TURN)) action();
  } finally {
    scheduled = arrived.length > 0;
    if (scheduled) setImmediate(takeTurn);
  }
}

/**
 * Goes on once every socket has been read in this turn. Messages then pass each stage together, and not one by one between
 * system calls, which keeps that stage's code in the processor's cache.
 */
export function afterReading(action: () => void): void {
  arrived.push(action);
  if (!scheduled) setImmediate(takeTurn);
  scheduled = true;
}
