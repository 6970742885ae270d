// What a shipped bundle uses to reach its other half across the boundary of a worker process.
import type { Socket } from "node:net";
import { serviceKey, type ServiceKey } from "../api/services.ts";

export interface WorkerIdentity {
  readonly group: string;
  /** From 0. A replacement has the index of the worker that it replaces. */
  readonly index: number;
  readonly count: number;
}

/** Comes before a worker's identity on its command line. */
export const WORKER_FLAG = "--serai-worker";

/** Set if this process is a worker. */
export const thisWorker =
  process.argv[2] === WORKER_FLAG ? (JSON.parse(process.argv[3]!) as WorkerIdentity) : undefined;

/** The functions that one end offers. Their arguments and results are copied as by `structuredClone`, Buffers too. */
export type Methods<T = object> = { readonly [K in keyof T]: (...values: never[]) => unknown };

/** `closed`: one end closed it, or the worker was stopped on purpose. `died`: the worker crashed, blocked or was killed. */
export type Ending = "closed" | "died";

/**
 * One end of a conversation between the main process and a worker. Calls arrive in order, also across connections,
 * and those of one turn of the event loop travel together. A sender must bound what it has unanswered.
 */
export interface Connection<Remote extends Methods<Remote>> {
  /** The worker at one of its ends. */
  readonly worker: WorkerIdentity;
  readonly closed: boolean;
  /** Rejects with the other end's error, with its name, code and plain fields, or with an `Outage` once closed. */
  call<K extends keyof Remote & string>(
    method: K,
    ...values: Parameters<Remote[K]>
  ): Promise<Awaited<ReturnType<Remote[K]>>>;
  /** In a worker only: like `call`, but the whole process waits for the answer. */
  callSync<K extends keyof Remote & string>(
    method: K,
    ...values: Parameters<Remote[K]>
  ): Awaited<ReturnType<Remote[K]>>;
  /**
   * Gives a TCP connection to the other end, whose method gets it paused, before the values. It resolves when that end
   * has it. If it rejects, the socket is still this end's, paused and with nothing read from it.
   */
  handOver(method: keyof Remote & string, socket: Socket, ...values: unknown[]): Promise<void>;
  /** A call with no answer. It throws if a value cannot be copied, and does nothing once closed. */
  notify<K extends keyof Remote & string>(method: K, ...values: Parameters<Remote[K]>): void;
  /** Sends now what waits for the end of the turn, so that it arrives even if this process then blocks or dies. */
  flush(): void;
  /** Runs after all that the other end had sent has been handled. */
  onClose(listener: (ending: Ending) => void): void;
  close(): void;
}

export interface Crossing {
  /** In the main process. `accept` returns this end's methods. The undo closes the topic's connections. */
  serve<Remote extends Methods<Remote>>(topic: string, accept: (connection: Connection<Remote>) => object): () => void;
  /** In a worker. If nobody serves the topic, the connection closes. */
  connect<Remote extends Methods<Remote>>(topic: string, methods: object): Connection<Remote>;
  /** The group that a bundle of this name runs in, if any. It answers in both kinds of process, and under `serai check`. */
  placementOf(bundleName: string): Pick<WorkerIdentity, "group" | "count"> | undefined;
}

/** The container registers it, in the main process and in each worker. */
export const Crossing: ServiceKey<Crossing> = serviceKey("serai.Crossing");
