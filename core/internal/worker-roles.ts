import { thisWorker } from "./workers.ts";

/** Other workers run the same bundles as this process. */
export const hasSiblings = thisWorker !== undefined && thisWorker.count > 1;

/** What must run only once, such as a timer, runs in the main process or in the first worker of its group. */
export const runsSingletons = thisWorker === undefined || thisWorker.index === 0;
