// The connections between the main process and one worker, over one ordered stream of messages.
import { Socket } from "node:net";
import { copyError, Outage, reviveError, type ErrorCopy } from "../internal/index.ts";
import type { Connection, Ending, Methods, WorkerIdentity } from "../internal/index.ts";

type Request = [
  kind: "call" | "sync" | "socket",
  connection: number,
  ticket: number,
  method: string,
  values: unknown[],
];
export type Answer = [kind: "answer", connection: number, ticket: number, result: unknown, error?: ErrorCopy];
export type Message =
  | [kind: "open", connection: number, topic: string]
  | [kind: "close", connection: number]
  | Request
  | Answer;

/** libuv's end of a socket. As in `node:cluster`, it is what travels, since Node would read from a whole Socket. */
export interface SocketHandle {
  reading: boolean;
  readStart?(): number;
  readStop(): void;
  close(): void;
}

export interface Transport {
  send(message: Message): void;
  flush(): void;
  sendHandle(ticket: number, handle: SocketHandle): void;
  /** In a worker: sends all that waits, and blocks until the answer has come. */
  awaitAnswer?(): Answer;
  /** In the main process: wakes a worker that is blocked in `awaitAnswer`. */
  sendAtOnce?(answer: Answer): void;
}

type Accept = (topic: string, connection: Connection<object>) => object | undefined;

const NO_ANSWER = 0;

interface Unanswered {
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

class End {
  closed = false;
  methods: object = {};
  readonly unanswered = new Map<number, Unanswered>();
  readonly #channel: Channel;
  readonly #id: number;
  readonly #listeners: ((ending: Ending) => void)[] = [];

  constructor(channel: Channel, id: number) {
    this.#channel = channel;
    this.#id = id;
  }

  get worker(): WorkerIdentity {
    return this.#channel.worker;
  }

  call(method: string, ...values: unknown[]): Promise<unknown> {
    return this.#ask("call", this.#channel.nextTicket++, method, values);
  }

  callSync(method: string, ...values: unknown[]): unknown {
    const { transport } = this.#channel;
    if (this.closed) throw this.#outage();
    transport.send(["sync", this.#id, NO_ANSWER, method, values]);
    const [, , , result, error] = transport.awaitAnswer!();
    if (error) throw reviveError(error);
    return result;
  }

  async handOver(method: string, socket: Socket, ...values: unknown[]): Promise<void> {
    const { _handle: handle } = socket as Socket & { _handle: SocketHandle | null };
    if (!handle) return;
    const ticket = this.#channel.nextTicket++;
    socket.pause();
    handle.reading = false;
    handle.readStop();
    // Node's HTTP server resumes a socket by itself, and what it read then would be lost.
    handle.readStart = () => 0;
    const taken = this.#ask("socket", ticket, method, values);
    if (!this.closed) this.#channel.transport.sendHandle(ticket, handle);
    this.flush();
    try {
      await taken;
    } catch (error) {
      delete handle.readStart;
      handle.reading = false;
      throw error;
    }
    socket.destroy();
  }

  notify(method: string, ...values: unknown[]): void {
    if (!this.closed) this.#channel.transport.send(["call", this.#id, NO_ANSWER, method, values]);
  }

  flush(): void {
    this.#channel.transport.flush();
  }

  onClose(listener: (ending: Ending) => void): void {
    this.#listeners.push(listener);
  }

  close(): void {
    if (this.closed) return;
    this.#channel.transport.send(["close", this.#id]);
    this.end("closed");
  }

  end(ending: Ending): void {
    this.closed = true;
    this.#channel.ends.delete(this.#id);
    for (const { reject } of this.unanswered.values()) reject(this.#outage());
    this.unanswered.clear();
    for (const listener of this.#listeners) this.#channel.guard(() => listener(ending));
  }

  #ask(kind: Request[0], ticket: number, method: string, values: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.closed) throw this.#outage();
      this.#channel.transport.send([kind, this.#id, ticket, method, values]);
      this.unanswered.set(ticket, { resolve, reject });
    });
  }

  #outage(): Outage {
    const { group, index } = this.worker;
    return new Outage(`The other end of worker ${group}-${index}`, "the connection has closed");
  }
}

/** Only the worker opens connections, so it alone numbers them. */
export class Channel {
  readonly worker: WorkerIdentity;
  readonly transport: Transport;
  readonly ends = new Map<number, End>();
  nextTicket = NO_ANSWER + 1;
  readonly #accept: Accept | undefined;
  readonly #onError: (error: unknown) => void;
  /** A socket and its call come by different ways. Whichever is first waits here for the other. */
  readonly #handles = new Map<number, SocketHandle>();
  readonly #socketCalls = new Map<number, Request>();
  #nextConnection = 0;

  constructor(worker: WorkerIdentity, transport: Transport, onError: (error: unknown) => void, accept?: Accept) {
    this.worker = worker;
    this.transport = transport;
    this.#onError = onError;
    this.#accept = accept;
  }

  connect<Remote extends Methods<Remote>>(topic: string, methods: object): Connection<Remote> {
    const id = this.#nextConnection++;
    const end = new End(this, id);
    end.methods = methods;
    this.ends.set(id, end);
    this.transport.send(["open", id, topic]);
    return end as Connection<Remote>;
  }

  receive(message: Message): void {
    this.guard(() => {
      if (message[0] === "open") this.#open(message[1], message[2]);
      else if (message[0] === "close") this.ends.get(message[1])?.end("closed");
      else if (message[0] === "answer") this.#settle(message);
      else if (message[0] === "socket") this.#receiveSocketCall(message);
      else this.#answer(message);
    });
  }

  receiveHandle(ticket: number, handle: SocketHandle): void {
    this.#handles.set(ticket, handle);
    this.guard(() => this.#takeSocket(ticket));
  }

  /** The other process has gone. */
  end(ending: Ending): void {
    for (const end of [...this.ends.values()].reverse()) end.end(ending);
    for (const handle of this.#handles.values()) handle.close();
  }

  /** One connection's fault must not cost the others their messages. */
  guard(action: () => void): void {
    try {
      action();
    } catch (error) {
      this.#onError(error);
    }
  }

  #open(id: number, topic: string): void {
    const end = new End(this, id);
    this.ends.set(id, end);
    const methods = this.#accept?.(topic, end as Connection<object>);
    if (methods) end.methods = methods;
    else end.close();
  }

  #settle([, id, ticket, result, error]: Answer): void {
    const unanswered = this.ends.get(id)?.unanswered;
    const call = unanswered?.get(ticket);
    unanswered?.delete(ticket);
    if (error) call?.reject(reviveError(error));
    else call?.resolve(result);
  }

  #invoke(id: number, method: string, values: unknown[]): unknown {
    const methods = this.ends.get(id)?.methods as Record<string, (...all: unknown[]) => unknown> | undefined;
    if (!methods) throw new Outage("The other process", "the connection has closed");
    return methods[method]!(...values);
  }

  #answer([kind, id, ticket, method, values]: Request): void {
    const isAwaited = kind === "sync" || ticket !== NO_ANSWER;
    const send = (answer: Answer): void =>
      kind === "sync" ? this.transport.sendAtOnce!(answer) : this.transport.send(answer);
    const fail = (error: unknown): void => {
      if (isAwaited) send(["answer", id, ticket, undefined, copyError(error)]);
      else if (this.ends.has(id)) this.#onError(error);
    };
    const succeed = (result: unknown): void => {
      if (isAwaited) send(["answer", id, ticket, result]);
    };
    try {
      const result = this.#invoke(id, method, values);
      if (result instanceof Promise) result.then(succeed).catch(fail);
      else succeed(result);
    } catch (error) {
      fail(error);
    }
  }

  #receiveSocketCall(request: Request): void {
    this.#socketCalls.set(request[2], request);
    this.#takeSocket(request[2]);
  }

  #takeSocket(ticket: number): void {
    const handle = this.#handles.get(ticket);
    const request = this.#socketCalls.get(ticket);
    if (!handle || !request) return;
    const [, id, , method, values] = request;
    this.#handles.delete(ticket);
    this.#socketCalls.delete(ticket);
    if (!this.ends.has(id)) return handle.close();
    // Answered before a byte is read. Otherwise a request that ends this process would be given to the next one too.
    this.transport.send(["answer", id, ticket, undefined]);
    this.transport.flush();
    const options = { handle, allowHalfOpen: true, pauseOnCreate: true, readable: true, writable: true };
    this.#invoke(id, method, [new Socket(options), ...values]);
  }
}
