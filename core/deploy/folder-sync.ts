// Turns what a scan has found into a release.
import { Problem, type PlanStep } from "../api/index.ts";
import { displayLocation } from "../bundles/locations.ts";
import type { Fetching } from "../bundles/revision-store.ts";
import type { Revision } from "../bundles/revision.ts";
import { pidOf, sameValues } from "../config/store.ts";
import type { Features } from "../features/features.ts";
import type { PreparedRepository } from "../features/prepared.ts";
import { isSameKar } from "../features/repositories.ts";
import { isShortage } from "../internal/index.ts";
import type { Bundle } from "../lifecycle/bundle.ts";
import { configSubject } from "../lifecycle/change.ts";
import type { Changes } from "../lifecycle/changes.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import { asProblem } from "../loader/stacks.ts";
import { Report } from "../releases/history.ts";
import { configOf, removalOf, type Member } from "../releases/members.ts";
import type { Releases } from "../releases/releases.ts";
import { Descriptors } from "./descriptors.ts";
import {
  awaiting,
  findDeletions,
  locationsOf,
  NO_DELETIONS,
  subjectOf,
  subjectOfPath,
  type Deletions,
  type DifferenceRuntime,
} from "./differences.ts";
import { Fetches } from "./fetches.ts";
import { brokenFile, bundleUpdatedBy, installOfFile, restartOf, updateOfFile } from "./file-members.ts";
import { FileStates } from "./file-states.ts";
import { locationOfPath, type Found, type Scan } from "./scanner.ts";

export type SyncRuntime = DifferenceRuntime & Pick<Runtime, "revisions" | "log">;

export interface Collaborators {
  readonly changes: Changes;
  readonly releases: Releases;
  readonly features: Features;
}

export interface PassOptions {
  /** By default, the owner of the files. */
  readonly author?: string;
  /** The scan covers only some of the files, so one that it lacks is not deleted. */
  readonly partial?: boolean;
  /** Locations that are tried although their content has been seen. */
  readonly again?: readonly string[];
  /** Those are also started if they were stopped by hand. */
  readonly start?: boolean;
}

/** What has been fetched for each file, or why it could not be. */
interface Contents {
  readonly stored: ReadonlyMap<Found, Revision | Problem>;
  readonly prepared: ReadonlyMap<Found, PreparedRepository | Problem>;
}

type Fetch = <T>(found: Found, work: (fetching: Fetching) => Promise<T>) => Promise<T | Problem | undefined>;

/** What one pass has to do. */
interface Work extends Contents {
  readonly scan: Scan;
  readonly options: PassOptions;
  readonly arrivals: readonly Found[];
  readonly deletions: Deletions;
  readonly rotated: readonly Bundle[];
}

interface UnderWay {
  /** None for a deletion. */
  readonly id: string | undefined;
  readonly ended: Promise<void>;
}

export class FolderSync {
  readonly states: FileStates;
  readonly fetches: Fetches;
  readonly descriptors: Descriptors;
  readonly #runtime: SyncRuntime;
  readonly #changes: Changes;
  readonly #releases: Releases;
  readonly #passAgain: (options?: PassOptions) => Promise<void>;
  /** The releases that have begun and not ended, by location. Later passes go on beside one that waits for a drain. */
  readonly #underWay = new Map<string, UnderWay>();
  /** The secrets last acted on, by bundle id. */
  #rotations: ReadonlyMap<number, string> = new Map();

  /** `passAgain` scans and syncs once more, and must not reject. */
  constructor(
    runtime: SyncRuntime,
    { changes, releases, features }: Collaborators,
    passAgain: (options?: PassOptions) => Promise<void>,
  ) {
    this.#runtime = runtime;
    this.#changes = changes;
    this.#releases = releases;
    this.#passAgain = passAgain;
    this.states = new FileStates(runtime);
    this.descriptors = new Descriptors(runtime.bundles, features);
    this.fetches = new Fetches(runtime, passAgain);
  }

  /** The end of the release that a file is part of, while there is one. Without a location, of all of them. */
  underWay(location?: string): Promise<void>[] {
    return [...this.#underWay]
      .filter(([other]) => location === undefined || other === location)
      .map(([, { ended }]) => ended);
  }

  /** Whether the next pass would take the file up. */
  awaitsRelease(found: Found): boolean {
    return this.#needsAction(found, {});
  }

  /** The locations of the files that have gone, and that something is still deployed from. */
  missing(scan: Scan): string[] {
    return locationsOf(this.#runtime, this.#deletionsIn(scan));
  }

  /** Resolves once the files are stored, with the end of their release. Run one at a time. */
  async begin(
    scan: Scan,
    options: PassOptions,
    authorOf: (files: readonly Found[]) => string,
  ): Promise<{ ended: Promise<void> }> {
    const letGo = this.#runtime.revisions.keepAll();
    try {
      const work = await this.#workIn(scan, options);
      const contents = new Map<string, string | undefined>([
        ...locationsOf(this.#runtime, work.deletions).map((location) => [location, undefined] as const),
        ...work.arrivals.map(({ location, id }) => [location, id] as const),
      ]);
      if (contents.size + work.rotated.length === 0) return { ended: Promise.resolve() };
      const letGoLater = this.#runtime.revisions.keepAll();
      const released: Promise<boolean> = this.#release(
        work,
        new Report(options.author ?? authorOf(work.arrivals)),
      ).finally(() => {
        letGoLater();
        for (const [location, entry] of this.#underWay) if (entry.ended === ended) this.#underWay.delete(location);
      });
      const ended = released.then((changed) => (changed ? this.#retryCurable(options) : undefined));
      for (const [location, id] of contents) this.#underWay.set(location, { id, ended });
      return { ended };
    } finally {
      letGo();
    }
  }

  /** What the release of these files would ask for, change by change, and its features' steps. It waits for the network. */
  async preview(files: readonly Found[], scan: Scan): Promise<{ changes: Member[][]; steps: PlanStep[] }> {
    const { stored, prepared } = await this.#contentsOf(files, (_, work) =>
      work({}).catch((error: unknown) => asProblem(error, "CHANGE_FAILED", "It could not be stored")),
    );
    const memberOf = (found: Found): Member => {
      if (found.kind === "config") return configOf(this.#runtime.config, found.path, "update");
      if (found.kind === "descriptor") return this.descriptors.memberOf(found, prepared.get(found)!);
      return this.#bundleMember(found, stored.get(found)!, scan, [], false);
    };
    const later = this.#descriptorsAfter({ stored, prepared }, NO_DELETIONS);
    const changes = [files.filter((found) => !later.includes(found)), ...later.map((found) => [found])];
    return {
      changes: changes.map((together) => together.map(memberOf)),
      steps: [...prepared.values()].flatMap((repository) => (repository instanceof Error ? [] : repository.steps)),
    };
  }

  async #contentsOf(files: readonly Found[], fetch: Fetch): Promise<Contents> {
    const { revisions } = this.#runtime;
    const stored = new Map<Found, Revision | Problem>();
    const prepared = new Map<Found, PreparedRepository | Problem>();
    for (const found of files.filter(({ kind }) => kind === "bundle")) {
      const { artifact, id, location, problem } = found;
      const revision =
        problem ?? (await fetch(found, (fetching) => revisions.store(artifact!, id, location, fetching)));
      if (revision) stored.set(found, revision);
    }
    for (const found of files.filter(({ kind }) => kind === "descriptor")) {
      const repository = await fetch(found, (fetching) => this.descriptors.prepare(found, files, fetching));
      if (repository) prepared.set(found, repository);
    }
    return { stored, prepared };
  }

  /** A descriptor that names a bundle which a file brings or takes away too can be planned only once that file is in. */
  #descriptorsAfter({ stored, prepared }: Contents, deletions: Deletions): Found[] {
    // Nothing runs during a boot, so there is no release to keep whole.
    if (this.#runtime.bundles.admits === "none") return [...prepared.keys()];
    const revisions = [...stored.values(), ...deletions.bundles.map(({ installation }) => installation.revision)];
    const names = new Set(revisions.flatMap((revision) => (revision instanceof Error ? [] : revision.name)));
    return [...prepared].flatMap(([found, repository]) =>
      repository instanceof Error || !repository.bundleNames.some((name) => names.has(name)) ? [] : found,
    );
  }

  #deletionsIn({ present }: Scan): Deletions {
    const isGone = (location: string): boolean => {
      const entry = this.#underWay.get(location);
      return !present.has(location) && (!entry || entry.id !== undefined);
    };
    const deletions = findDeletions(this.#runtime, isGone);
    const isHeld = (path: string): boolean => this.#releases.holdsRemovalOf(configSubject(pidOf(path)));
    const isAwaited = ({ installation }: Bundle): boolean => this.fetches.brings(installation.revision.name);
    // The next version of a KAR takes its place once that can run.
    const hasSuccessor = (location: string): boolean =>
      [...present].some((other) => isSameKar(other, location) && !this.descriptors.isInForce(other));
    return {
      ...deletions,
      descriptors: deletions.descriptors.filter((location) => !hasSuccessor(location)),
      bundles: deletions.bundles.filter((bundle) => !isAwaited(bundle)),
      configs: deletions.configs.filter((path) => !isHeld(path)),
    };
  }

  async #workIn(scan: Scan, options: PassOptions): Promise<Work> {
    const runtime = this.#runtime;
    const { ready, present, unfinished } = scan;
    if (!options.partial) {
      for (const gone of this.states.keepOnly(present))
        if (!runtime.bundles.at(gone.location)) this.#releases.forget(subjectOf(gone));
      this.fetches.abandon(
        (location, id) =>
          !present.has(location) || ready.some((found) => found.location === location && found.id !== id),
      );
    }
    const candidates = ready.filter((found) => this.#needsAction(found, options));
    const { stored, prepared } = await this.#contentsOf(candidates, (found, work) => this.fetches.fetch(found, work));
    const fetching = candidates.filter(
      (found) => found.kind !== "config" && !stored.has(found) && !prepared.has(found),
    );
    const deletions = options.partial ? NO_DELETIONS : this.#deletionsIn(scan);
    const subjects = [
      ...candidates.map(subjectOf),
      ...deletions.bundles.map(({ record }) => record.location),
      ...deletions.configs.map((path) => subjectOfPath(runtime, path)),
    ];
    const blockers = [
      ...unfinished.map((path) => subjectOfPath(runtime, path)),
      ...fetching.map(subjectOf),
      ...this.fetches.locations(),
    ];
    const waiting = awaiting(runtime, subjects, blockers);
    const rotated = [...scan.rotated].filter(([id, fingerprints]) => this.#rotations.get(id) !== fingerprints);
    this.#rotations = scan.rotated;
    const staying = deletions.bundles.filter(({ record }) => waiting.has(record.location));
    return {
      scan,
      options,
      stored,
      prepared,
      arrivals: candidates.filter((found) => !waiting.has(subjectOf(found))),
      deletions: {
        ...deletions,
        bundles: deletions.bundles.filter((bundle) => !staying.includes(bundle)),
        configs: deletions.configs.filter((path) => !waiting.has(subjectOfPath(runtime, path))),
      },
      rotated: rotated.flatMap(([id]) => runtime.bundles.get(id) ?? []),
    };
  }

  #needsAction(found: Found, { again }: PassOptions): boolean {
    const { location, id } = found;
    if (this.fetches.of(location)) return false;
    const underWay = this.#underWay.get(location);
    if (underWay) return underWay.id !== id;
    return this.states.isNew(found) || again?.includes(location) === true;
  }

  /** Returns whether anything came of it. */
  async #release(work: Work, report: Report): Promise<boolean> {
    const { bundles } = this.#runtime;
    const atBoot = bundles.admits === "none";
    const isFirstBoot = atBoot && bundles.generation === 0;
    const { arrivals } = work;
    const later = this.#descriptorsAfter(work, work.deletions).filter((found) => arrivals.includes(found));
    await this.#changes.inTurn(async () => {
      await this.#apply({ ...work, arrivals: arrivals.filter((found) => !later.includes(found)) }, report);
      bundles.markSeen(Object.fromEntries(work.deletions.seen.map((location) => [location, undefined])));
    });
    for (const found of later) {
      const alone = { ...work, arrivals: [found], deletions: NO_DELETIONS, rotated: [] };
      await this.#changes.inTurn(() => this.#apply(alone, report));
    }
    await this.#removeDescriptors(work, report);
    const changed = [...report.items.values()].some(
      ({ outcome }) => outcome === "applied" || outcome === "not running",
    );
    // Before the first boot there was nothing to go back to.
    if (isFirstBoot) report.undo.length = 0;
    // A boot reads every configuration, and cannot tell which of them were edited.
    await this.#releases.history.record(atBoot ? report.withoutConfigs() : report);
    return changed;
  }

  async #apply(work: Work, report: Report): Promise<void> {
    const members = this.#membersOf(work).filter((member) => !this.#releases.resume(member));
    if (members.length > 0) await this.#releases.apply(members, report);
  }

  async #removeDescriptors({ arrivals, deletions }: Work, report: Report): Promise<void> {
    const { bundles, log } = this.#runtime;
    // A descriptor stays in force over a broken file of its name, but not over another kind that works.
    const replaced = arrivals
      .filter(
        ({ kind, location }) =>
          kind === "bundle" && this.descriptors.isInForce(location) && bundles.at(location)?.problems.length === 0,
      )
      .map(({ location }) => location);
    for (const location of [...deletions.descriptors, ...replaced]) {
      const problem = await this.descriptors.remove(location, report);
      if (problem) log.error(problem, "A deleted file could not be undeployed");
    }
  }

  async #retryCurable({ author, partial }: PassOptions): Promise<void> {
    const again = this.states.curable();
    if (again.length > 0 && !partial) await this.#passAgain({ author, again });
  }

  #membersOf({ scan, options, arrivals, stored, prepared, deletions, rotated }: Work): Member[] {
    const { bundles, config } = this.#runtime;
    const members: Member[] = [];
    for (const found of arrivals) {
      const start = options.start === true && options.again?.includes(found.location) === true;
      let member: Member | undefined;
      if (found.kind === "config") member = this.#configMember(found, scan, members);
      if (found.kind === "bundle") member = this.#bundleMember(found, stored.get(found)!, scan, members, start);
      if (found.kind === "descriptor") member = this.descriptors.memberOf(found, prepared.get(found)!);
      if (member) members.push(this.#tracked(member, found));
    }
    const others = [
      ...deletions.bundles.map((bundle) => removalOf(bundles, bundle)),
      ...deletions.configs.map((path) => configOf(config, path, "remove")),
      ...rotated.map((bundle) => restartOf(bundles, bundle)),
    ];
    for (const member of others) if (!isAmong(members, member.subjects[0]!)) members.push(member);
    return members;
  }

  #configMember(found: Found, { present }: Scan, earlier: readonly Member[]): Member | undefined {
    const { home, config } = this.#runtime;
    const pid = pidOf(found.path);
    const known = config.files.get(pid);
    const other = locationOfPath(home, config.pathOf(pid));
    const isTaken = other !== found.location && present.has(other) && (known !== undefined || config.refused.has(pid));
    const rival = isTaken
      ? displayLocation(other)
      : earlier.find(({ subjects }) => subjects[0] === configSubject(pid))?.file;
    if (rival !== undefined) {
      this.states.failed(
        found,
        new Problem("CONFIG_DUPLICATE", {
          message: `${rival} configures ${pid} already.`,
          hint: "Keep one of the two files.",
        }),
      );
      return undefined;
    }
    if (this.#releases.resume(configOf(config, found.path, "update"))) {
      this.states.succeeded(found);
      return undefined;
    }
    if (!known) return configOf(config, found.path, "install");
    const file = config.read(found.path);
    const same = file?.text === known.text && sameValues(file, known);
    // A command has written it, or a refused edit has been taken back.
    if (!same || config.refused.has(pid) || known.path !== found.path)
      return configOf(config, found.path, same ? "keep" : "update");
    this.states.succeeded(found);
    return undefined;
  }

  #bundleMember(
    { location }: Found,
    stored: Revision | Problem,
    { present }: Scan,
    earlier: readonly Member[],
    start: boolean,
  ): Member {
    const { bundles } = this.#runtime;
    if (stored instanceof Error) return brokenFile(bundles, location, stored);
    const isGone = ({ record }: Bundle): boolean => !present.has(record.location);
    const bundle = bundleUpdatedBy(
      bundles,
      location,
      stored,
      (other) => isGone(other) && !isAmong(earlier, other.record.location),
    );
    if (!bundle || isAmong(earlier, bundle.record.location)) return installOfFile(bundles, location, stored);
    const followed =
      bundle.record.location === location && bundle.record.origin !== "deploy" && !location.startsWith("file:deploy/");
    return updateOfFile(bundles, bundle, location, stored, { inDeploy: !followed, start });
  }

  /** Keeps the file's state in step with what becomes of its member. */
  #tracked(member: Member, found: Found): Member {
    const { bundles } = this.#runtime;
    const { location } = found;
    const isOvertaken = (): boolean => this.#underWay.has(location) && this.#underWay.get(location)!.id !== found.id;
    return {
      ...member,
      change: (together) => (isOvertaken() ? undefined : member.change(together)),
      applied: () => {
        member.applied?.();
        this.states.succeeded(found);
      },
      hold: (hold) => {
        const { problem } = hold;
        const kept = member.hold(hold);
        // The fault may not be the file's, so it is not remembered across a restart.
        const blameless = problem.code === "CHANGE_FAILED" || isShortage(problem);
        const shownByBundle = member.revision !== undefined && member.action !== "install";
        if (shownByBundle && blameless) bundles.markSeen({ [location]: "" });
        if (shownByBundle && !blameless) this.states.succeeded(found);
        else this.states.failed(found, problem);
        return kept;
      },
    };
  }
}

function isAmong(members: readonly Member[], subject: string): boolean {
  return members.some(({ subjects }) => subjects.includes(subject));
}
