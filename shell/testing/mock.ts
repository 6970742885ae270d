import { inspect } from "node:util";
import { clock } from "../../core/internal/index.ts";
import { millisecondsOf } from "./clock.ts";
import type { MockEndpoint, TestMessage } from "./engine.ts";

type Answer = (message: TestMessage) => Promise<Partial<TestMessage>>;
type Matcher = (message: TestMessage) => unknown;

export interface AnswerOptions {
  /** Answers so only this many times, after any such answers that were given earlier. By default it always does. */
  readonly times?: number;
}

export interface ReplyOptions extends AnswerOptions {
  /** Added to those of the message. */
  readonly headers?: Readonly<Record<string, unknown>>;
}

export interface WaitOptions {
  /** In the machine's time, whatever the test's clock does; 5 s by default. */
  readonly timeout?: string | number;
}

export interface Mock {
  /** As they arrived, also those that it failed. */
  readonly received: readonly TestMessage[];
  /** Replaces the body with what the function gives. It may be `async`, and may throw. */
  reply(compute: (message: TestMessage) => unknown, options?: ReplyOptions): Mock;
  reply(body: unknown, options?: ReplyOptions): Mock;
  fail(error: Error | string, options?: AnswerOptions): Mock;
  /** Resolves with all that it has received, once that is this many; one by default. */
  waitFor(count?: number, options?: WaitOptions): Promise<TestMessage[]>;
  /** Resolves with the first message that matches, be it here already. */
  waitFor(matches: Matcher, options?: WaitOptions): Promise<TestMessage>;
  /** Forgets what it received, and its answers. */
  reset(): void;
}

const MESSAGES_SHOWN = 3;

export class ScriptedMock implements Mock {
  readonly #name: string;
  readonly #endpoint: MockEndpoint;
  readonly #lastFailure: () => string | undefined;
  readonly #counted: { readonly answer: Answer; left: number }[] = [];
  readonly #waits = new Set<{ check(): void; giveUp(reason: string): void }>();
  #standing: Answer | undefined;

  constructor(name: string, endpoint: MockEndpoint, lastFailure: () => string | undefined) {
    this.#name = name.replace(/^mock:/, "");
    this.#endpoint = endpoint;
    this.#lastFailure = lastFailure;
    endpoint.respond = (message) => {
      for (const wait of this.#waits) wait.check();
      return this.#nextAnswer()?.(message);
    };
  }

  get received(): readonly TestMessage[] {
    return this.#endpoint.received;
  }

  reply(body: unknown, { headers, times }: ReplyOptions = {}): Mock {
    const compute = typeof body === "function" ? (body as Matcher) : (): unknown => body;
    return this.#add(async (message) => ({ body: await compute(message), headers }), times);
  }

  fail(error: Error | string, { times }: AnswerOptions = {}): Mock {
    // Made here, so that its stack leads to the test.
    const failure = typeof error === "string" ? new Error(error) : error;
    return this.#add(() => Promise.reject(failure), times);
  }

  waitFor(count?: number, options?: WaitOptions): Promise<TestMessage[]>;
  waitFor(matches: Matcher, options?: WaitOptions): Promise<TestMessage>;
  waitFor(wanted: number | Matcher = 1, { timeout = "5s" }: WaitOptions = {}): Promise<unknown> {
    const { received } = this;
    if (typeof wanted === "function") return this.#until(() => received.find(wanted), "a matching message", timeout);
    const enough = (): unknown => (received.length >= wanted ? [...received] : undefined);
    return this.#until(enough, wanted === 1 ? "a message" : `${wanted} messages`, timeout);
  }

  reset(): void {
    this.#endpoint.received.length = 0;
    this.#counted.length = 0;
    this.#standing = undefined;
  }

  /** No message can come any more. */
  close(): void {
    for (const wait of this.#waits) wait.giveUp("before the container stopped");
  }

  #add(answer: Answer, times: number | undefined): Mock {
    if (times === undefined) this.#standing = answer;
    else if (Number.isInteger(times) && times > 0) this.#counted.push({ answer, left: times });
    else throw new RangeError(`"times" must be a whole number from 1, not ${times}.`);
    return this;
  }

  #nextAnswer(): Answer | undefined {
    const [first] = this.#counted;
    if (!first) return this.#standing;
    first.left--;
    if (first.left === 0) this.#counted.shift();
    return first.answer;
  }

  #until(find: () => unknown, what: string, timeout: string | number): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const milliseconds = millisecondsOf(timeout);
      const end = (settle: (outcome: unknown) => void, outcome: unknown): void => {
        timer.cancel();
        this.#waits.delete(wait);
        settle(outcome);
      };
      const wait = {
        check(): void {
          try {
            const found = find();
            if (found !== undefined) end(resolve, found);
          } catch (error) {
            // A slip in the test's matcher is the test's failure, not the route's.
            end(reject, error);
          }
        },
        giveUp: (reason: string): void => end(reject, this.#notReceived(`${what} ${reason}`)),
      };
      const timer = clock.after(milliseconds, () => wait.giveUp(`within ${milliseconds} ms`));
      this.#waits.add(wait);
      wait.check();
    });
  }

  #notReceived(what: string): Error {
    const { received } = this;
    const latest = received.slice(-MESSAGES_SHOWN).map(({ body }) => `  ${inspect(body, { maxStringLength: 200 })}`);
    const failure = this.#lastFailure();
    const lines = [
      `mock:${this.#name} did not receive ${what}. It has ${received.length}${latest.length > 0 ? ", ending with:" : "."}`,
      ...latest,
      ...(failure === undefined ? [] : [`The last failure in the routes: ${failure}`]),
    ];
    return new Error(lines.join("\n"));
  }
}
