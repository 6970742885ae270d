// What every source that can deliver a message again must do, as cases for any test runner.
import { deepStrictEqual, ok } from "node:assert";
import { randomBytes } from "node:crypto";
import { clock, Outage, permanent } from "../core/internal/index.ts";

/** What the cases use of a test container. */
interface Box {
  deploy(name: string, content: string): Promise<unknown>;
  undeploy(name: string): Promise<void>;
  exec(line: string): Promise<string>;
}

/** An empty queue, folder, topic or table. */
export interface SourceUnderTest {
  /** Make its retries quick, and allow at least two after the first try. */
  readonly uri: string;
  /** Puts one message in. It is called only while the route is deployed. */
  send(text: string): Promise<unknown>;
  /** The message's text, where that is not the body's. */
  textOf?(body: unknown): string;
  /** False if later messages may pass one that waits for its next try, as with files. */
  readonly retriesInPlace?: boolean;
  /**
   * False if what it parks is kept outside the container, as on another broker. The cases then only look that it has
   * gone.
   */
  readonly listsParked?: boolean;
}

export interface ConformanceCase {
  readonly name: string;
  /** Rejects with an `AssertionError`. It leaves nothing deployed or parked. */
  run(box: Box): Promise<void>;
}

const PATIENCE_MS = 25_000;
const LOOK_EVERY_MS = 20;

interface ListedParked {
  readonly id: string;
  readonly cause: string;
}

async function until(what: string, holds: () => unknown): Promise<void> {
  const deadline = clock.monotonic() + PATIENCE_MS;
  while (!(await holds())) {
    ok(clock.monotonic() < deadline, `Timed out waiting for ${what}.`);
    await clock.sleep(LOOK_EVERY_MS);
  }
}

/** A route from the source to `step`. */
class Trial {
  /** Each try, and each message that passed. */
  readonly tried: string[] = [];
  readonly done: string[] = [];
  step: (text: string) => unknown = () => undefined;
  readonly box: Box;
  readonly source: SourceUnderTest;
  readonly id: string;

  constructor(box: Box, source: SourceUnderTest, id: string) {
    this.box = box;
    this.source = source;
    this.id = id;
  }

  deploy(revision: number): Promise<unknown> {
    Reflect.set(globalThis, this.id, async (x: { body: unknown; text(): string }) => {
      const text = this.source.textOf?.(x.body) ?? x.text();
      this.tried.push(text);
      await this.step(text);
      this.done.push(text);
    });
    const route = `from(${JSON.stringify(this.source.uri)}).routeId("${this.id}").process(globalThis.${this.id})`;
    return this.box.deploy(
      `${this.id}.ts`,
      `import { from } from "caravanserai/routes"; export const revision = ${revision}; export const routes = [${route}];`,
    );
  }

  async send(...texts: string[]): Promise<void> {
    for (const text of texts) await this.source.send(text);
  }

  triesOf(text: string): number {
    return this.tried.filter((tried) => tried === text).length;
  }

  passes(text: string): Promise<void> {
    return until(`"${text}" to pass`, () => this.done.includes(text));
  }

  async parked(): Promise<ListedParked[]> {
    const all = JSON.parse(await this.box.exec("parked:list --json")) as ListedParked[];
    return all.filter(({ cause }) => cause.includes(this.id));
  }

  /** Waits until the message is given up on, and shows that by a later one. */
  async parks(text: string): Promise<void> {
    await until(`a try of "${text}"`, () => this.tried.includes(text));
    if (this.source.listsParked !== false) await until(`"${text}" to be parked`, async () => (await this.parked())[0]);
    await this.send("later");
    await this.passes("later");
  }

  async end(): Promise<void> {
    this.step = () => undefined;
    await this.box.undeploy(`${this.id}.ts`);
    for (const { id } of await this.parked()) await this.box.exec(`parked:discard ${id}`);
    Reflect.deleteProperty(globalThis, this.id);
  }
}

const CASES: Readonly<Record<string, (trial: Trial) => Promise<void>>> = {
  async "delivers each message once and in order, through redeploys"(trial) {
    const texts = Array.from({ length: 30 }, (_, index) => `m${100 + index}`);
    trial.step = () => clock.sleep(3);
    const sending = trial.send(...texts);
    for (const revision of [1, 2]) await trial.deploy(revision);
    await sending;
    await trial.passes(texts.at(-1)!);
    deepStrictEqual(trial.tried, texts);
  },

  async "takes nothing while it is suspended"(trial) {
    await trial.box.exec(`camel:route-suspend ${trial.id}`);
    await trial.send("a");
    await clock.sleep(200);
    deepStrictEqual(trial.tried, []);
    await trial.box.exec(`camel:route-resume ${trial.id}`);
    await trial.passes("a");
  },

  async "tries a failed message again"(trial) {
    trial.step = (text) => ok(text !== "a" || trial.triesOf("a") > 1, trial.id);
    await trial.send("a", "b");
    await Promise.all([trial.passes("a"), trial.passes("b")]);
    deepStrictEqual(trial.tried.toSorted(), ["a", "a", "b"]);
    if (trial.source.retriesInPlace !== false) deepStrictEqual(trial.done, ["a", "b"]);
  },

  async "parks at once what can never pass, lists it while the route is stopped, and replays it"(trial) {
    trial.step = (text) => text === "bad" && Promise.reject(permanent(new Error(`${trial.id} says no`)));
    await trial.send("bad");
    await trial.parks("bad");
    deepStrictEqual(trial.tried, ["bad", "later"]);
    if (trial.source.listsParked === false) return;
    await trial.box.exec(`camel:route-stop ${trial.id}`);
    const [parked, ...others] = await trial.parked();
    deepStrictEqual(others, []);
    ok((await trial.box.exec(`parked:show ${parked!.id}`)).includes("says no"));
    trial.step = () => undefined;
    await trial.box.exec(`camel:route-start ${trial.id}`);
    await trial.box.exec(`parked:replay ${parked!.id}`);
    await trial.passes("bad");
    deepStrictEqual(await trial.parked(), []);
  },

  async "pauses for an outage, as long as it is asked to, uses no try and keeps the order"(trial) {
    const retryAfterMs = 700;
    const times: number[] = [];
    trial.step = () => {
      times.push(clock.monotonic());
      if (times.length === 1) throw new Outage(trial.id, "busy", undefined, { retryAfterMs });
    };
    await trial.send("a", "b");
    await until("the outage to show", async () => (await trial.box.exec("bundle:diag")).includes(`${trial.id} cannot`));
    await trial.passes("b");
    deepStrictEqual(trial.tried, ["a", "a", "b"]);
    ok(times[1]! - times[0]! >= retryAfterMs - 5, "It tried again sooner than it was asked to.");
  },

  async "parks a message that meets an outage while its target is well"(trial) {
    trial.step = (text) => text === "bad" && Promise.reject(new Outage(trial.id, "hung up", () => Promise.resolve()));
    await trial.send("bad");
    await trial.parks("bad");
    ok(trial.triesOf("bad") >= 2 && trial.triesOf("bad") <= 7, `It was tried ${trial.triesOf("bad")} times.`);
  },

  async "lets other messages pass those whose own target is down, and parks none"(trial) {
    let down = true;
    const probe = (): Promise<void> => (down ? Promise.reject(new Error("down")) : Promise.resolve());
    trial.step = (text) =>
      text < "b" && down && Promise.reject(new Outage(trial.id, "down", probe, { computed: true }));
    await trial.send("a1", "a2", "b");
    await trial.passes("b");
    down = false;
    await trial.passes("a2");
    deepStrictEqual(trial.done, ["b", "a1", "a2"]);
  },
};

/** `open` is called once for each case, with a name of letters and digits that nothing has yet. */
export function sourceConformance(
  open: (name: string) => SourceUnderTest | Promise<SourceUnderTest>,
): ConformanceCase[] {
  return Object.entries(CASES).map(([name, check]) => ({
    name,
    async run(box) {
      const id = `source${randomBytes(4).toString("hex")}`;
      const trial = new Trial(box, await open(id), id);
      await trial.deploy(0);
      try {
        await check(trial);
      } finally {
        await trial.end();
      }
    },
  }));
}
