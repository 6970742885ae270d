import { executionAsyncResource } from "node:async_hooks";

const kept = new Set<object>();

/**
 * Keeps one of the objects that `process.nextTick` queues. If none is alive during a full collection, V8 forgets their shape, and
 * from then on makes each the slow way: a tick takes four times as long, and an HTTP request needs several.
 */
export function keepTicksFast(): void {
  if (kept.size === 0) process.nextTick(() => kept.add(executionAsyncResource()));
}
