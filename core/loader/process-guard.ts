// Keeps one bundle's faults from ending the process. What belongs to no bundle goes its usual way.
import { AsyncLocalStorage } from "node:async_hooks";
import { errorMonitor, type EventEmitter } from "node:events";
import { Server, Socket } from "node:net";
import { setFlagsFromString } from "node:v8";
import { giveHeapRoomWhenBusy } from "./heap-room.ts";
import { framesOf, ownerOfFrame, type CodeOwner } from "./stacks.ts";
import { whileRunning } from "../internal/running.ts";
import { runningTimerOf } from "./resources.ts";

type Crash = (error: unknown) => void;

// Before Node 24, following async calls makes every await in the process three times slower.
const FOLLOWING_IS_FREE = Number(process.versions.node.split(".")[0]) >= 24;
const followed = new AsyncLocalStorage<WeakRef<CodeOwner> | undefined>();
const emittedBy = new WeakMap<object, Crash>();
let installed = false;

/** Runs a bundle's hook so that errors in whatever it sets going can be traced to it. */
export function runAs<T>(owner: CodeOwner, traceErrors: boolean, hook: () => T): T {
  const run = (): T => whileRunning(owner.bundleId, hook);
  return FOLLOWING_IS_FREE || traceErrors ? followed.run(owner.shipped ? undefined : new WeakRef(owner), run) : run();
}

function ownersOf(frames: string[]): CodeOwner[] {
  return frames.map(ownerOfFrame).filter((owner) => owner?.resources !== undefined) as CodeOwner[];
}

function callerFrames(callee: (...values: never[]) => unknown, depth: number): string[] {
  const trace = {};
  const usual = Error.stackTraceLimit;
  Error.stackTraceLimit = depth;
  Error.captureStackTrace(trace, callee);
  Error.stackTraceLimit = usual;
  return framesOf(trace);
}

function culpritOf(error: unknown, promise: unknown): Crash | undefined {
  const owners = ownersOf(framesOf(error));
  const owner = owners.find(({ shipped }) => !shipped) ?? owners[0];
  return (
    owner?.crash ??
    emittedBy.get(error as object) ??
    emittedBy.get(promise as object) ??
    followed.getStore()?.deref()?.crash
  );
}

function traceErrorsOf(emitter: EventEmitter, crash: Crash): void {
  if (emitter.listenerCount(errorMonitor) === 0)
    emitter.on(errorMonitor, (error) => {
      if (error instanceof Object) emittedBy.set(error, crash);
    });
}

function refuseExit(crash: Crash, code: unknown): never {
  const error = new Error(`It called process.exit(${typeof code === "number" ? code : ""}).`);
  emittedBy.set(error, crash);
  crash(error);
  throw error;
}

/**
 * For a bundle's `process.exit` and `Promise.reject`, which leave no line of it in a stack when passed as callbacks or
 * given no error.
 */
export function standIns({ resources, crash }: CodeOwner): {
  exit(code?: number): never;
  reject(reason: unknown): Promise<never>;
} {
  if (!resources) return { exit: process.exit, reject: (reason) => Promise.reject(reason) };
  return {
    exit: (code) => refuseExit(crash, code),
    reject(reason) {
      const promise = Promise.reject(reason);
      emittedBy.set(promise, crash);
      return promise;
    },
  };
}

export function guardProcess(): void {
  if (installed) return;
  installed = true;
  // Once a burst or a large message has outlived a collection, V8 would make such objects in its old space from then on.
  // Each keeps all of its message alive until a full collection, which slows every route and doubles the memory.
  setFlagsFromString("--no-allocation-site-pretenuring");
  // From Node 22 on, V8 would keep the source of every old revision.
  setFlagsFromString("--no-compilation-cache");
  giveHeapRoomWhenBusy();

  // Listeners cannot keep an event from the host's own, such as a test runner's.
  const emit = process.emit.bind(process) as (event: string, ...values: unknown[]) => boolean;
  process.emit = ((event: string, ...values: unknown[]): boolean => {
    const crash =
      event === "uncaughtException" || event === "unhandledRejection" ? culpritOf(values[0], values[1]) : undefined;
    crash?.(values[0]);
    return crash !== undefined || emit(event, ...values);
  }) as typeof process.emit;

  const exit = process.exit.bind(process);
  process.exit = function guardedExit(code?: number | string | null): never {
    const frames = callerFrames(guardedExit, 30);
    const crash = (ownerOfFrame(frames[0] ?? "") && ownersOf(frames)[0]?.crash) ?? runningTimerOf;
    return crash ? refuseExit(crash, code) : exit(code);
  };

  const listen = Server.prototype.listen;
  Server.prototype.listen = function notedListen(this: Server, ...values: unknown[]): Server {
    const resources = ownersOf(callerFrames(notedListen, 30))[0]?.resources;
    const open = (): Server => listen.apply(this, values as Parameters<typeof listen>);
    if (!resources) return open();
    resources.noteServer(this);
    traceErrorsOf(this, resources.crash);
    return resources.postponed?.push(open) ? this : open();
  };

  const connect = Socket.prototype.connect;
  Socket.prototype.connect = function notedConnect(this: Socket, ...values: unknown[]): Socket {
    const [owner] = ownersOf(callerFrames(notedConnect, 12));
    if (owner) traceErrorsOf(this, owner.crash);
    return connect.apply(this, values as Parameters<typeof connect>);
  };
}
