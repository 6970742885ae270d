// The program of a worker process.
import { readSync, writeSync } from "node:fs";
import type { SendHandle } from "node:child_process";
import { Socket } from "node:net";
import { deserialize } from "node:v8";
import { thisWorker, WAITING_FOR_MAIN, whileRunning } from "../../internal/index.ts";
import { guardProcess } from "../../loader/process-guard.ts";
import { keepTicksFast } from "../../next-tick.ts";
import { Channel, type Answer, type Message, type SocketHandle, type Transport } from "../channel.ts";
import { FrameReader, FrameWriter, HEADER_BYTES } from "../frames.ts";
import { FROM_MAIN_FD, TO_MAIN_FD } from "../protocol.ts";
import { WorkerKernel } from "./kernel.ts";

/** Without the main process nothing can be acknowledged, so nothing more may be done. */
function leave(): never {
  process.kill(process.pid, "SIGKILL");
  throw new Error("The main process has gone.");
}

/** Moves `size` bytes, blocking for as long as the main process needs. That is the back-pressure on a worker. */
function transfer(size: number, move: (offset: number) => number): void {
  let offset = 0;
  while (offset < size) {
    try {
      offset += whileRunning(WAITING_FOR_MAIN, () => move(offset)) || leave();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EINTR") leave();
    }
  }
}

function readExactly(size: number): Buffer {
  const bytes = Buffer.allocUnsafe(size);
  transfer(size, (offset) => readSync(TO_MAIN_FD, bytes, offset, size - offset, null));
  return bytes;
}

const writer = new FrameWriter((bytes) => transfer(bytes.length, (offset) => writeSync(TO_MAIN_FD, bytes, offset)));
const sendToMain = process.send!.bind(process);
const transport: Transport = {
  send: (message) => writer.add(message),
  flush: () => writer.flush(),
  sendHandle: (ticket, handle) => sendToMain(ticket, handle as unknown as SendHandle),
  awaitAnswer() {
    writer.flush();
    return deserialize(readExactly(readExactly(HEADER_BYTES).readUInt32LE())) as Answer;
  },
};
// Some libraries take this function for a sign that a process manager listens.
delete process.send;

guardProcess();
keepTicksFast();

const channel: Channel = new Channel(thisWorker!, transport, (error) => kernel.log.error(error));
const kernel = new WorkerKernel(channel);
const reader = new FrameReader();
new Socket({ fd: FROM_MAIN_FD, writable: false })
  .on("data", (chunk: Buffer) => {
    for (const message of reader.read(chunk)) channel.receive(message as Message);
  })
  .on("error", leave)
  .on("close", leave);
process.on("message", (ticket: number, handle: unknown) => {
  if (handle) channel.receiveHandle(ticket, handle as SocketHandle);
});
// Ctrl-C and systemd signal every process at once. The main one then drains this one, and ends it.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => undefined);
