import { createHash } from "node:crypto";
import { join } from "node:path";
import {
  doublingRetry,
  fileBody,
  PolledMessages,
  stepState,
  type PolledOptions,
  type RunningSite,
} from "caravanserai/camel-core";
import { outcomeOf, type RetryPolicy } from "caravanserai/delivery";
import { clock, DISK_FULL, isOutage, messageOf, shortageOf } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { ArchiveWatch } from "./archive-watch.ts";
import { Claims, type Move } from "./claims.ts";
import { FetchedFiles } from "./fetched.ts";
import { keeping, memoryFor, type Memory } from "./memory.ts";
import { describe, doneFileFor, isBelow, keyOf, moveKeepingBoth, setFileHeaders, type FoundFile } from "./names.ts";
import type { FileOptions } from "./options.ts";
import { lendStore, watchParking } from "./parked-files.ts";
import { Parking, type ParkedFile } from "./parking.ts";
import type { ReadingPlan } from "./plan.ts";
import { isUnchanged, Readiness } from "./readiness.ts";
import { scanFolder } from "./scan.ts";
import { Settlement, type Reading } from "./settlement.ts";
import { classify, codeOf, type Folder, type Store } from "./store.ts";

export interface Round {
  /** In the order to take them. */
  readonly ready: FoundFile[];
  /** How long until a file that is still changing, or has failed, may be ready. Infinity when there is none. */
  readonly nextIn: number;
}

export interface Taken {
  readonly x: Exchange;
  readonly settlement: Settlement;
}

/** With `moveFailed`, the first failure moves the file. */
function retryPolicyOf({ maxAttempts, retryDelay, moveFailed }: FileOptions): RetryPolicy {
  return doublingRetry({ maxAttempts: moveFailed === undefined ? maxAttempts : 1, retryDelay });
}

function fetchedFiles(server: Store, site: RunningSite, label: string): FetchedFiles {
  const name = createHash("sha256").update(`${site.stepId} ${label}`).digest("hex").slice(0, 16);
  return new FetchedFiles(
    server,
    join(site.ctx.dataFolder, "fetched", name),
    stepState(site, `files-fetched/1 ${label}`),
  );
}

/** Format 1 kept the files that were parked in place in a map of each endpoint's own. */
function migrateParked(site: RunningSite, label: string, messages: PolledMessages): void {
  const { map } = stepState<{ parked: ParkedFile; content: string }>(site, `files-parked/1 ${label}`);
  for (const [path, { parked, content }] of [...map.entries()]) {
    const { name, location, reason: cause, attempts: tries, parkedAt } = parked;
    messages.record(`${path}\n${content}`, { name, location, cause, tries, parkedAt: Date.parse(parkedAt) });
    map.delete(path);
  }
}

/** A folder that is being read: finds the files that are ready, claims them, and settles them. Consumers and pollers share it. */
export class Inbox implements Reading {
  readonly polled: PolledOptions;
  readonly messages: PolledMessages;
  readonly fetched: FetchedFiles | undefined;
  readonly store: Store;
  readonly options: FileOptions;
  readonly plan: ReadingPlan;
  readonly site: RunningSite;
  readonly claims: Claims;
  readonly readiness: Readiness;
  readonly memory: Memory;
  readonly archived: ArchiveWatch;
  readonly unfinished = new Map<string, Settlement>();
  awaitingDone = new Map<string, Set<string>>();
  readonly #folder: Folder;
  readonly #label: string;
  /** The file that was last taken for each idempotent key. */
  readonly #pathsByKey = new Map<string, string>();
  #obstacles = new Map<string, string>();
  #watchesParking = false;

  constructor(
    folder: Folder,
    label: string,
    options: FileOptions,
    plan: ReadingPlan,
    site: RunningSite,
    role: "consume" | "poll",
  ) {
    this.#folder = folder;
    this.#label = label.split("?")[0]!;
    this.fetched = folder.store.prefix === "" ? undefined : fetchedFiles(folder.store, site, this.#label);
    this.store = this.fetched?.store ?? folder.store;
    this.options = options;
    this.plan = plan;
    this.site = site;
    const keep = keeping(role, site, this.#label);
    this.polled = { kind: "file", origin: this.#label, retry: retryPolicyOf(options), forgetsAtStop: role === "poll" };
    this.messages = new PolledMessages(site, this.polled);
    if (options.noop) migrateParked(site, this.#label, this.messages);
    lendStore(site.scope, folder.store);
    this.claims = new Claims(folder.store, options, site);
    this.readiness = new Readiness(options);
    this.memory = memoryFor(plan, site, keep);
    this.archived = new ArchiveWatch(folder.store, site.log, options.readLockCheckInterval);
    site.scope.own(`inbox ${this.#label}`, async () => {
      await this.#retryUnfinished();
      await this.claims.close();
      for (const topic of ["parked", "left", "unfinished"]) this.#show(topic, undefined);
    });
  }

  async scan(): Promise<Round> {
    const { store, options, plan, site } = this;
    const began = clock.monotonic();
    const root = await this.#folder.root();
    this.messages.beginPoll();
    await this.#retryUnfinished();
    await this.archived.putBackGrown();
    const look = (): ReturnType<typeof scanFolder> =>
      scanFolder(root, { store, options, site, selection: plan.selection, destinations: plan.destinations });
    const { files, markers, obstacles } = await look().catch(async (error: unknown) => {
      if (codeOf(error) !== "ENOENT") throw error;
      if (options.startingDirectoryMustExist) throw new Error("the folder does not exist");
      if (!options.autoCreate) return { files: [], markers: [], obstacles: new Map<string, string>() };
      await store.makeFolder(root);
      return look();
    });
    const restored = await this.claims.breakOrphans(markers, (move) => this.#restore(root, move));
    const present = new Set(files.map(({ path }) => path));
    this.readiness.keepOnly((path) => present.has(path) || this.claims.isHeld(path));
    for (const [key, path] of this.#pathsByKey) if (!this.claims.isHeld(path)) this.#pathsByKey.delete(key);
    const round = await this.#withoutOpenFiles(root, await this.#sift(files, began), obstacles);
    // A file that could not be claimed stays on show until it is.
    for (const { path } of round.ready) if (this.#obstacles.has(path)) obstacles.set(path, this.#obstacles.get(path)!);
    this.#showObstacles(obstacles);
    if (!this.#watchesParking) await this.#watchParking(root);
    return restored ? { ...round, nextIn: 0 } : round;
  }

  /** Undefined when the file has gone, has changed, is another's, or `wanted` no longer holds. */
  async take(file: FoundFile, wanted: () => boolean): Promise<Taken | undefined> {
    const { store, options, plan, site } = this;
    const x = setFileHeaders(site.createExchange(null), file, options.flatten);
    let moveTo: string | undefined;
    try {
      moveTo = plan.preMove?.pathFor(file, x);
      if (!(await this.claims.take(file.path, moveTo === undefined ? undefined : { from: file.path, to: moveTo })))
        return undefined;
    } catch (error) {
      if (isOutage(error)) throw error;
      const remedy =
        shortageOf(error) === DISK_FULL
          ? "It is taken once the disk has room."
          : "Where nothing may be written, use noop=true or readLockMarkerFile=false.";
      const reason = `it cannot be claimed (${messageOf(error)}). ${remedy}`;
      this.#showObstacles(new Map(this.#obstacles).set(file.path, reason));
      return undefined;
    }
    if (this.#obstacles.has(file.path))
      this.#showObstacles(new Map([...this.#obstacles].filter(([path]) => path !== file.path)));
    const settlement = new Settlement(this, file, x);
    try {
      const fresh = isUnchanged(file, await store.stat(file.path)) && (await this.#isNew(file));
      if (!fresh || !wanted()) {
        await settlement.giveBack();
        return undefined;
      }
      if (moveTo !== undefined) {
        await moveKeepingBoth(store, file.path, moveTo);
        settlement.place = moveTo;
        for (const name of ["CamelFilePath", "CamelFileAbsolutePath"]) x.headers.set(name, moveTo);
      }
      const { charset } = options;
      x.body = this.fetched
        ? await this.fetched.body(settlement.place, file, charset)
        : fileBody(settlement.place, { size: file.size, charset });
      return { x, settlement };
    } catch (error) {
      const failure = classify(error, store.prefix + file.root);
      await this.messages.settle(settlement, outcomeOf(failure));
      if (isOutage(failure)) throw failure;
      return undefined;
    }
  }

  /** A file that is routed may still wait for a flush, and its key is noted only after that. */
  async #isNew(file: FoundFile): Promise<boolean> {
    const key = this.plan.idempotent ? this.plan.key?.(describe(file, this.site)) : undefined;
    const first = key === undefined ? undefined : this.#pathsByKey.get(key);
    if (first !== undefined && first !== file.path && this.claims.isHeld(first)) return false;
    if (key !== undefined) this.#pathsByKey.set(key, file.path);
    return !(await this.memory.knows(file));
  }

  #watchParking(root: string): Promise<void> {
    const showCount = (count: number): void => {
      const files = count === 1 ? "1 file is" : `${count} files are`;
      const note = `${files} parked at ${this.#label}. parked:list says why, and parked:replay tries again.`;
      this.#show("parked", count > 0 ? note : undefined);
    };
    this.#watchesParking = true;
    return watchParking(this.site.scope, { parking: new Parking(this.#folder.store, root), showCount });
  }

  showUnfinished(): void {
    const [first] = this.unfinished.values();
    this.#show("unfinished", first?.obstacle, "outage");
  }

  async #retryUnfinished(): Promise<void> {
    for (const settlement of [...this.unfinished.values()]) await settlement.retry();
  }

  async #sift(files: FoundFile[], began: number): Promise<Round> {
    const { options, plan, messages, fetched } = this;
    const ready: FoundFile[] = [];
    const awaitingDone = new Map<string, Set<string>>();
    const times = { began, ended: clock.monotonic() };
    let nextIn = Infinity;
    for (const file of files) {
      if (plan.idempotent && (await this.memory.knows(file))) continue;
      const wanted = messages.wants(keyOf(file));
      if (!wanted && fetched && messages.isDiscarded(keyOf(file))) await fetched.drop(file.path);
      const wait = this.readiness.waitFor(file, times);
      if (options.doneFileName !== undefined) {
        const done = doneFileFor(options.doneFileName, file.path);
        if (!awaitingDone.has(done) && !(await this.store.stat(done))) continue;
        awaitingDone.set(done, (awaitingDone.get(done) ?? new Set<string>()).add(file.path));
      }
      if (!wanted || file.size < options.readLockMinLength || this.claims.isHeld(file.path)) continue;
      if (wait === 0) ready.push(file);
      else nextIn = Math.min(nextIn, wait);
    }
    this.memory.endScan?.();
    messages.sawAll();
    this.awaitingDone = awaitingDone;
    return { ready: plan.selection.sort(ready, this.site), nextIn: Math.min(nextIn, messages.nextRetryIn) };
  }

  /** A file may lie still only because its writer has paused. */
  async #withoutOpenFiles(root: string, round: Round, obstacles: Map<string, string>): Promise<Round> {
    const { store, options } = this;
    const isSaidToBeWhole = options.readLock === "none" || options.doneFileName !== undefined;
    if (round.ready.length === 0 || isSaidToBeWhole || !store.writersOf) return round;
    const paths = round.ready.map(({ path }) => path);
    const writers = await store.writersOf(root, paths);
    if (writers.size === 0) return round;
    for (const [path, writer] of writers) obstacles.set(path, `${writer} still has it open for writing.`);
    const ready = round.ready.filter(({ path }) => !writers.has(path));
    return { ready, nextIn: Math.min(round.nextIn, options.readLockCheckInterval) };
  }

  /** Anybody who can write to the folder can write a marker, so what it says is checked. */
  async #restore(root: string, { from, to }: Move): Promise<void> {
    if (!isBelow(root, from) || !this.plan.preMove?.allows({ root, path: from }, to) || !(await this.store.stat(to)))
      return;
    await moveKeepingBoth(this.store, to, from);
    this.site.log.warn("%s was being read when its process ended, and is put back", this.store.prefix + from);
  }

  #showObstacles(obstacles: Map<string, string>): void {
    if (obstacles.size === 0 && this.#obstacles.size === 0) return;
    const lines = [...obstacles].map(([path, reason]) => ({
      path,
      text: `${this.store.prefix}${path} is left alone: ${reason}`,
    }));
    for (const { path, text } of lines) if (!this.#obstacles.has(path)) this.site.log.warn("%s", text);
    this.#obstacles = obstacles;
    this.#show("left", lines[0] && lines[0].text + (lines.length > 1 ? ` (and ${lines.length - 1} more)` : ""));
  }

  #show(topic: string, reason: string | undefined, kind: "note" | "outage" = "note"): void {
    this.site.ctx.setCondition(`${topic} files of ${this.site.routeId} at ${this.#label}`, reason, kind);
  }
}
