// One worker's operating-system process, and the channel to it.
import { spawn, type ChildProcess, type SendHandle } from "node:child_process";
import type { Socket } from "node:net";
import { join } from "node:path";
import { getHeapStatistics } from "node:v8";
import { messageOf, WORKER_FLAG, type Connection, type WorkerIdentity } from "../internal/index.ts";
import { describeSighting, takeSighting, type Culprit } from "../loader/sightings.ts";
import { product } from "../product.ts";
import { Channel, type Message, type SocketHandle, type Transport } from "./channel.ts";
import { FrameReader, FrameWriter } from "./frames.ts";
import { FROM_MAIN_FD, TO_MAIN_FD, type Setup } from "./protocol.ts";

export interface Death {
  /** Completes "The worker has ended: …". */
  readonly reason: string;
  readonly culprit: Culprit | undefined;
}

export interface ProcessHost {
  accept(topic: string, connection: Connection<object>): object | undefined;
  onError(error: unknown): void;
}

const LAST_WORDS = 16_384;

function heapFlag(maxMemory: number | undefined): string[] {
  const isSet = process.execArgv.some((flag) => flag.startsWith("--max-old-space-size"));
  const bytes = maxMemory ?? (isSet ? getHeapStatistics().heap_size_limit : undefined);
  return bytes === undefined ? [] : [`--max-old-space-size=${Math.floor(bytes / 2 ** 20)}`];
}

function transportTo(child: ChildProcess, pipes: readonly Socket[]): Transport {
  const writerTo = (fd: number): FrameWriter => new FrameWriter((bytes) => pipes[fd]?.write(bytes));
  const inOrder = writerTo(FROM_MAIN_FD);
  const awaited = writerTo(TO_MAIN_FD);
  return {
    send: (message) => inOrder.add(message),
    flush: () => inOrder.flush(),
    // If the worker has gone, its calls are rejected as soon as that is known.
    sendHandle: (ticket, handle) => child.send(ticket, handle as unknown as SendHandle, () => undefined),
    sendAtOnce(answer) {
      awaited.add(answer);
      awaited.flush();
    },
  };
}

export class WorkerProcess {
  /** Resolves when it has gone and all that it sent has been handled; with nothing if it was asked to go. */
  readonly ended: Promise<Death | undefined>;
  readonly #child: ChildProcess;
  readonly #sightingFile: string;
  #lastWords = "";
  #killedFor: string | undefined;
  #stopping = false;

  constructor(identity: WorkerIdentity, { group, sightingFile }: Setup, host: ProcessHost) {
    const program = join(product.root, "dist", "worker.js");
    const words = [...heapFlag(group.maxMemory), program, WORKER_FLAG, JSON.stringify(identity)];
    const child = spawn(process.execPath, words, { stdio: ["ignore", "inherit", "pipe", "ipc", "pipe", "pipe"] });
    // Without descriptors to spare there are no pipes, only the error.
    const pipes = (child.stdio ?? []) as unknown as readonly Socket[];
    const channel = new Channel(identity, transportTo(child, pipes), host.onError, host.accept);
    const reader = new FrameReader();
    this.#child = child;
    this.#sightingFile = sightingFile;
    for (const pipe of pipes) pipe?.on("error", () => undefined);
    pipes[TO_MAIN_FD]?.on("data", (chunk: Buffer) => {
      for (const message of reader.read(chunk)) channel.receive(message as Message);
    });
    child.on("message", (ticket: number, handle: unknown) => {
      if (handle) channel.receiveHandle(ticket, handle as SocketHandle);
    });
    child.stderr?.on("data", (chunk: Buffer) => {
      this.#lastWords = (this.#lastWords + chunk.toString()).slice(-LAST_WORDS);
      process.stderr.write(chunk);
    });
    this.ended = this.#exit(pipes[TO_MAIN_FD]).then((how) => {
      const death = this.#explain(how);
      channel.end(death ? "died" : "closed");
      for (const pipe of pipes) pipe?.destroy();
      return death;
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** Its bundles have stopped by now, so it holds nothing that is worth waiting for. */
  async stop(): Promise<void> {
    this.#stopping = true;
    this.#child.kill("SIGKILL");
    await this.ended;
  }

  kill(reason: string): void {
    this.#killedFor ??= reason;
    this.#child.kill("SIGKILL");
  }

  /** The child's own `close` would wait for programs that it started, which may hold its stderr. */
  async #exit(input: Socket | undefined): Promise<string> {
    const isRead = new Promise((resolve) => (input ? input.once("close", resolve) : resolve(undefined)));
    const how = await new Promise<string>((resolve) => {
      this.#child.on("error", (error) => resolve(`it could not be started: ${messageOf(error)}`));
      this.#child.on("exit", (code, signal) => resolve(signal ? `it got ${signal}` : `it exited with code ${code}`));
    });
    if (this.pid !== undefined) await isRead;
    return how;
  }

  #explain(how: string): Death | undefined {
    const sighting = takeSighting(this.#sightingFile);
    const culprit = sighting?.culprit;
    if (this.#stopping) return undefined;
    if (this.#killedFor !== undefined) return { reason: this.#killedFor, culprit };
    if (/heap out of memory|Allocation failed|invalid (array|size|table)/i.test(this.#lastWords))
      return { reason: describeSighting({ kind: "memory", culprit }), culprit };
    if (!sighting) return { reason: how, culprit };
    return { reason: describeSighting(sighting) + (sighting.kind === "busy" ? ` (${how})` : ""), culprit };
  }
}
