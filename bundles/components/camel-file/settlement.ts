import type { PolledMessage, RunningSite } from "caravanserai/camel-core";
import { messageOf, permanent } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import type { ArchiveWatch } from "./archive-watch.ts";
import type { Claims } from "./claims.ts";
import type { FetchedFiles } from "./fetched.ts";
import type { Memory } from "./memory.ts";
import { doneFileFor, keyOf, moveKeepingBoth, type FoundFile } from "./names.ts";
import type { FileOptions } from "./options.ts";
import { noteParked } from "./parked-files.ts";
import { Parking } from "./parking.ts";
import type { ReadingPlan } from "./plan.ts";
import type { Readiness } from "./readiness.ts";
import { versionOf, type Store } from "./store.ts";

/** What settling a file needs of the folder that is being read. */
export interface Reading {
  readonly store: Store;
  readonly options: FileOptions;
  readonly plan: ReadingPlan;
  readonly site: RunningSite;
  readonly claims: Claims;
  readonly readiness: Readiness;
  readonly memory: Memory;
  readonly archived: ArchiveWatch;
  readonly fetched: FetchedFiles | undefined;
  /** Settlements that the store refused, by path. Their files stay claimed, and are not read again. */
  readonly unfinished: Map<string, Settlement>;
  /** The files that each done file stands for. */
  readonly awaitingDone: ReadonlyMap<string, Set<string>>;
  showUnfinished(): void;
}

type Step = () => unknown;

/**
 * What becomes of a claimed file once its work has ended. A step that the store refuses is tried again at each scan.
 */
export class Settlement implements PolledMessage {
  readonly key: string;
  readonly name: string;
  /** Where the file is now. */
  place: string;
  obstacle: string | undefined;
  readonly #reading: Reading;
  readonly #file: FoundFile;
  readonly #x: Exchange;
  readonly #label: string;
  #steps: Step[] = [];

  constructor(reading: Reading, file: FoundFile, x: Exchange) {
    this.#reading = reading;
    this.#file = file;
    this.#x = x;
    this.#label = reading.store.prefix + file.path;
    this.key = keyOf(file);
    this.name = file.name;
    this.place = file.path;
  }

  get location(): string {
    return this.#reading.fetched?.onlyCopyOf(this.place) ?? this.#label;
  }

  acknowledge(): Promise<void> {
    let target: string | undefined;
    try {
      target = this.#reading.plan.move?.pathFor(this.#file, this.#x);
    } catch (refusal) {
      // The name came from this message, so no further try would give a better one.
      throw permanent(refusal as Error);
    }
    return this.#settle(() => this.#finish(target));
  }

  giveBack(): Promise<void> {
    return this.#settle(async () => {
      await this.#reading.fetched?.keep(this.place);
      await this.#putBack();
    });
  }

  async park(cause: string, tries: number): Promise<boolean> {
    const { fetched, options } = this.#reading;
    // If the server does not answer, the copy counts as the only one.
    await fetched?.keep(this.place).catch(() => undefined);
    const target = this.#failedTarget();
    if (fetched?.onlyCopyOf(this.place) !== undefined || (options.noop && target === undefined)) return false;
    await this.#settle(async () => {
      if (!(await this.#isAsRead())) return;
      await (target === undefined ? this.#moveToParked(cause, tries) : this.#moveToFailed(target, cause));
      this.#reading.readiness.forget(this.#file.path);
    });
    return true;
  }

  async retry(): Promise<void> {
    const reading = this.#reading;
    const wasStuck = reading.unfinished.delete(this.#file.path);
    try {
      while (this.#steps.length > 0) {
        await this.#steps[0]!();
        this.#steps.shift();
      }
    } catch (error) {
      this.obstacle = `${this.#label} has been read, but cannot be put away: ${messageOf(error)}`;
      if (!wasStuck) reading.site.log.error("%s", this.obstacle);
      reading.unfinished.set(this.#file.path, this);
    }
    if (this.obstacle !== undefined) reading.showUnfinished();
  }

  #settle(ending: Step): Promise<void> {
    const { claims } = this.#reading;
    // After a drain's deadline the claim has been given up, and the file may be another's by now.
    if (claims.closed) return Promise.resolve();
    this.#steps = [ending, () => claims.release(this.#file.path)];
    return this.retry();
  }

  /** Nothing if there is no `moveFailed`, or the message leads it out of the folder. */
  #failedTarget(): string | undefined {
    try {
      return this.#reading.plan.moveFailed?.pathFor(this.#file, this.#x);
    } catch {
      return undefined;
    }
  }

  /** False when a step took the file away, or its writer went on: then what is there now has not been read. */
  async #isAsRead(): Promise<boolean> {
    const now = await this.#reading.store.stat(this.place);
    if (!now) return false;
    if (versionOf(now) === versionOf(this.#file)) return true;
    this.#reading.site.log.warn(
      "%s changed while it was read, and will be read again. Raise readLockCheckInterval, or use doneFileName.",
      this.#label,
    );
    await this.#putBack();
    return false;
  }

  async #finish(target: string | undefined): Promise<void> {
    const { store, options, plan, memory, readiness, archived, fetched } = this.#reading;
    await fetched?.drop(this.place);
    if (!(await this.#isAsRead())) return;
    await memory.note(this.#file);
    if (options.delete) await store.remove(this.place);
    else if (target !== undefined) {
      await moveKeepingBoth(store, this.place, target);
      archived.add(this.#file, target);
    }
    if (!options.noop || plan.idempotent) readiness.forget(this.#file.path);
    if (!options.noop) this.#steps.splice(1, 0, () => this.#removeDoneFile());
  }

  async #moveToFailed(target: string, cause: string): Promise<void> {
    const { store, site } = this.#reading;
    await moveKeepingBoth(store, this.place, target);
    site.log.warn("%s failed, and is moved to %s: %s", this.#label, target, cause);
    this.#steps.splice(1, 0, () => this.#removeDoneFile());
  }

  async #moveToParked(reason: string, attempts: number): Promise<void> {
    const { store, site } = this.#reading;
    const parking = new Parking(store, this.#file.root);
    const parked = await parking.park(this.#file, this.place, { route: site.routeId, attempts, reason });
    noteParked(parking, parked);
    site.log.error('%s is parked until "parked:replay file:%s": %s', this.#label, parked.id, reason);
  }

  async #removeDoneFile(): Promise<void> {
    const { store, options, awaitingDone } = this.#reading;
    if (options.doneFileName === undefined) return;
    const done = doneFileFor(options.doneFileName, this.#file.path);
    awaitingDone.get(done)?.delete(this.#file.path);
    if (!awaitingDone.get(done)?.size) await store.remove(done);
  }

  async #putBack(): Promise<void> {
    const { store } = this.#reading;
    if (this.place === this.#file.path || !(await store.stat(this.place))) return;
    await moveKeepingBoth(store, this.place, this.#file.path);
    this.place = this.#file.path;
  }
}
