import { lacksRoom, messageOf } from "caravanserai/internal";
import { isOutage, type Outcome, type RunningSite } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { ArchiveWatch } from "./archive-watch.ts";
import { Claims, type Move } from "./claims.ts";
import { parkingPlaces, type ParkingPlace } from "./commands.ts";
import { keeping, memoryFor, type Memory } from "./memory.ts";
import { doneFileFor, isBelow, moveKeepingBoth, setFileHeaders, type FoundFile } from "./names.ts";
import type { FileOptions } from "./options.ts";
import { Parking, type ParkedFile } from "./parking.ts";
import type { ReadingPlan } from "./plan.ts";
import { isUnchanged, Readiness } from "./readiness.ts";
import { scanFolder } from "./scan.ts";
import { Settlement } from "./settlement.ts";
import { codeOf, type Folder, type Store } from "./store.ts";

export interface Round {
  /** In the order to take them. */
  readonly ready: FoundFile[];
  /** How long until a file that is still changing, or has failed, may be ready. Infinity when there is none. */
  readonly nextIn: number;
}

export interface Delivery {
  readonly x: Exchange;
  settle(outcome: Outcome): Promise<void>;
}

/** A folder that is being read: finds the files that are ready, claims them, and settles them. Consumers and pollers share it. */
export class Inbox implements ParkingPlace {
  readonly parking: Parking;
  readonly store: Store;
  readonly options: FileOptions;
  readonly plan: ReadingPlan;
  readonly site: RunningSite;
  readonly claims: Claims;
  readonly readiness: Readiness;
  readonly memory: Memory;
  readonly archived: ArchiveWatch;
  /** Settlements that the store refused, by path. Their files stay claimed, and are not read again. */
  readonly unfinished = new Map<string, Settlement>();
  /** The files that each done file stands for. */
  awaitingDone = new Map<string, Set<string>>();
  readonly #folder: Folder;
  readonly #label: string;
  #obstacles = new Map<string, string>();
  #counted = false;
  #lastParked: readonly ParkedFile[] = [];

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
    this.store = folder.store;
    this.options = options;
    this.plan = plan;
    this.site = site;
    const keep = keeping(role, site, this.#label);
    this.parking = new Parking(folder, site.routeId, options.noop ? keep("files-parked/1") : undefined);
    this.claims = new Claims(folder.store, options, site.scope);
    this.readiness = new Readiness(options);
    this.memory = memoryFor(plan, site, keep);
    this.archived = new ArchiveWatch(folder.store, site.log, options.readLockCheckInterval);
    parkingPlaces.add(this);
    site.scope.own(`inbox ${this.#label}`, async () => {
      parkingPlaces.delete(this);
      await this.#retryUnfinished();
      await this.claims.close();
      for (const topic of ["parked", "left", "unfinished"]) this.#show(topic, undefined);
    });
  }

  async scan(): Promise<Round> {
    const { store, options, plan, site } = this;
    const began = performance.now();
    const root = await this.#folder.root();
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
    if (this.parking.releaseChanged(files)) this.#counted = false;
    const round = await this.#withoutOpenFiles(root, await this.#sift(files, began), obstacles);
    // A file that could not be claimed stays on show until it is.
    for (const { path } of round.ready) if (this.#obstacles.has(path)) obstacles.set(path, this.#obstacles.get(path)!);
    this.#showObstacles(obstacles);
    if (!this.#counted) await this.recount();
    return restored ? { ...round, nextIn: 0 } : round;
  }

  /** Undefined when the file has gone, has changed, is another's, or `wanted` no longer holds. `owner` keeps a downloaded body alive. */
  async take(file: FoundFile, wanted: () => boolean, owner?: Exchange): Promise<Delivery | undefined> {
    const { store, options, plan, site } = this;
    const x = setFileHeaders(site.createExchange(null), file, options.flatten);
    let moveTo: string | undefined;
    try {
      moveTo = plan.preMove?.pathFor(file, x);
      if (!(await this.claims.take(file.path, moveTo === undefined ? undefined : { from: file.path, to: moveTo })))
        return undefined;
    } catch (error) {
      if (isOutage(error)) throw error;
      const remedy = lacksRoom(error)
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
      const fresh = isUnchanged(file, await store.stat(file.path)) && !(await this.memory.knows(file));
      if (!fresh || !wanted()) {
        await settlement.settle({ status: "aborted" });
        return undefined;
      }
      if (moveTo !== undefined) {
        await moveKeepingBoth(store, file.path, moveTo);
        settlement.place = moveTo;
        for (const name of ["CamelFilePath", "CamelFileAbsolutePath"]) x.headers.set(name, moveTo);
      }
      x.body = await store.body(settlement.place, file, options.charset, owner ?? x);
      return { x, settle: (outcome) => settlement.settle(outcome) };
    } catch (error) {
      await settlement.settle({ status: isOutage(error) ? "outage" : "failed", error });
      if (isOutage(error)) throw error;
      return undefined;
    }
  }

  parked(): Promise<readonly ParkedFile[]> {
    return this.parking
      .list()
      .catch((error: unknown) => (isOutage(error) ? this.#lastParked : Promise.reject(error as Error)));
  }

  async recount(): Promise<void> {
    const parked = await this.parking.list().catch(() => undefined);
    if (!parked) return;
    this.#counted = true;
    this.#lastParked = parked;
    const count = parked.length === 1 ? "1 file is" : `${parked.length} files are`;
    this.#show(
      "parked",
      parked.length > 0
        ? `${count} parked at ${this.#label}. file:parked says why, and file:replay tries again.`
        : undefined,
    );
  }

  showUnfinished(): void {
    const [first] = this.unfinished.values();
    this.#show("unfinished", first?.obstacle, "outage");
  }

  async #retryUnfinished(): Promise<void> {
    for (const settlement of [...this.unfinished.values()]) await settlement.retry();
  }

  async #sift(files: FoundFile[], began: number): Promise<Round> {
    const { options, plan } = this;
    const ready: FoundFile[] = [];
    const awaitingDone = new Map<string, Set<string>>();
    let nextIn = Infinity;
    for (const file of files) {
      if (this.parking.holdsInPlace(file) || (plan.idempotent && (await this.memory.knows(file)))) continue;
      const wait = this.readiness.waitFor(file, began);
      if (options.doneFileName !== undefined) {
        const done = doneFileFor(options.doneFileName, file.path);
        if (!awaitingDone.has(done) && !(await this.store.stat(done))) continue;
        awaitingDone.set(done, (awaitingDone.get(done) ?? new Set<string>()).add(file.path));
      }
      if (file.size < options.readLockMinLength || this.claims.isHeld(file.path)) continue;
      if (wait === 0) ready.push(file);
      else nextIn = Math.min(nextIn, wait);
    }
    this.memory.endScan?.();
    this.awaitingDone = awaitingDone;
    return { ready: plan.selection.sort(ready, this.site), nextIn };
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
