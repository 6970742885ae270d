// Changes that arrive together are made together. One that fails holds back those wired to it, and the rest go on.
import { isUnmet, Unmet, type Problem, type RecordedItem, type ReleasePreview } from "../api/index.ts";
import { reviveProblem, type HeldFile } from "../home/state.ts";
import { isShortage } from "../internal/index.ts";
import type { Bundle } from "../lifecycle/bundle.ts";
import { mergeChanges, summarise, type Change, type Obstacle, type Subject } from "../lifecycle/change.ts";
import type { Changes } from "../lifecycle/changes.ts";
import { Dependencies, type DependencyRuntime } from "../lifecycle/dependencies.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import type { Outcome } from "../lifecycle/transaction.ts";
import { asProblem } from "../loader/stacks.ts";
import { History, Report } from "./history.ts";
import { concernsConfig, removalOf, updateOf, type Held, type Hold, type Member } from "./members.ts";
import { restoredConfigs, storedHolds } from "./stored-holds.ts";

type ReleaseRuntime = DependencyRuntime & Pick<Runtime, "home" | "log" | "logs" | "config">;

/** The author of what the container does by itself, when something that an update waited for has come. */
const CONTAINER = "container";

const keyOf = ({ subjects }: Member): Subject => subjects[0]!;

function heldBackBy(file: string, { message }: Problem): Unmet {
  return new Unmet("HELD_BACK", {
    message: `It came together with ${file} and is wired to it, and that is not in force.`,
    chain: [`${file}: ${message}`],
    hint: `Mend ${file}, and both go in together.`,
  });
}

/** Call the methods that change something only in a turn of the queue. */
export class Releases {
  readonly history: History;
  readonly #runtime: ReleaseRuntime;
  readonly #changes: Changes;
  /** What was asked for and is not in force. */
  readonly #held = new Map<Subject, Held>();
  /** What the last run held, until the boot has read `deploy/` and `etc/`. */
  #heldBefore: { configs: readonly Subject[]; files: readonly HeldFile[] } | undefined;
  #retrying = false;

  constructor(runtime: ReleaseRuntime, changes: Changes) {
    this.#runtime = runtime;
    this.#changes = changes;
    this.history = new History(runtime.home, runtime.log);
  }

  /** The stored revisions that it may yet need. */
  revisions(): string[] {
    const held = [...this.#held.values()].flatMap(({ member }) =>
      [member.revision ?? [], member.alsoNeeds ?? []].flat(),
    );
    return [...held, ...this.history.revisions()];
  }

  /** What was asked for is no longer wanted. */
  forget(subject: Subject): void {
    this.#held.delete(subject);
  }

  /** Whether it keeps other parts of its release out. A rollback must leave such a hold, or they would go in without it. */
  holdsBackOthers(subject: Subject): boolean {
    return [...this.#held.values()].some(({ by }) => by === subject);
  }

  /** At a boot: whether the last run held it, and still with this content. It then stays held, and is not to be applied. */
  resume(member: Member): boolean {
    const key = keyOf(member);
    if (this.#heldBefore?.configs.includes(key)) return true;
    const stored = this.#heldBefore?.files.find(
      ({ location, content }) => location === key && content === member.content,
    );
    if (!stored) return false;
    const hold = { problem: reviveProblem(stored.problem), by: stored.by, dependsOn: stored.dependsOn };
    member.hold(hold);
    // A restart may have cured what one failed of, so it gets a try once its release can be put back.
    this.#held.set(key, { ...hold, member, pending: !member.hopeless });
    return true;
  }

  holdsRemovalOf(subject: Subject): boolean {
    return this.#held.get(subject)?.member.action === "remove";
  }

  /** Whether something is held only because disk, memory or descriptors ran short. */
  get awaitsRelief(): boolean {
    return [...this.#held.values()].some(({ problem }) => isShortage(problem));
  }

  /** Has the next turn try those again. */
  relieve(): void {
    for (const [key, held] of this.#held) {
      if (isShortage(held.problem) && !held.member.hopeless) this.#held.set(key, { ...held, pending: true });
    }
    this.#runtime.bundles.updatesDue = true;
    this.#changes.inBackground();
  }

  /** Returns why each member that is not in force is not. */
  async apply(fresh: readonly Member[], report: Report): Promise<Map<Member, Problem>> {
    const refused = new Map<Member, Problem>();
    let members = [...fresh, ...this.#companionsOf(fresh)];
    // An earlier arrival may have been refused for want of this one. It gets one try, and holds back nothing.
    let hopefuls = this.#heldAndWiredTo(members);
    while (members.length > 0) {
      const all = [...members, ...hopefuls];
      const { outcome, taking } = await this.#attempt(all);
      if (outcome.kind === "applied") {
        report.keep(outcome.undo);
        for (const member of taking) this.#noteApplied(member, report);
        break;
      }
      const holds = this.#holdsFor(outcome.obstacles, taking, outcome.dependencies);
      if (hopefuls.some((member) => holds.has(member))) {
        hopefuls = hopefuls.filter((member) => !holds.has(member));
        continue;
      }
      for (const [member, hold] of holds) {
        refused.set(member, hold.problem);
        this.#noteHeld(member, hold, report);
      }
      members = members.filter((member) => taking.includes(member) && !holds.has(member));
    }
    this.#recordHolds();
    return refused;
  }

  /** What `apply` would do, as far as can be known while the old revisions run. */
  async preview(fresh: readonly Member[]): Promise<ReleasePreview> {
    const { outcome } = await this.#attempt([...fresh, ...this.#companionsOf(fresh)], true);
    if (outcome.kind === "applied") return { steps: outcome.steps, problems: [] };
    return { steps: [], problems: outcome.obstacles.map(({ problem }) => problem) };
  }

  /** For a command, which hears of a refusal. Without an author it stays out of the history. */
  async applyOne(member: Member, author: string | undefined): Promise<void> {
    const report = new Report(author ?? CONTAINER);
    const problem = (await this.apply([member], report)).get(member);
    if (author !== undefined) await this.history.record(report);
    if (problem) throw problem;
  }

  /** Tries the updates that wait for something, if something has come, and those whose blocker is out of the way. */
  async retry(): Promise<void> {
    if (this.#retrying) return;
    const { bundles } = this.#runtime;
    const isDue = ({ by, pending }: Held): boolean =>
      by === undefined ? pending && bundles.updatesDue && bundles.admits !== "none" : !this.#held.has(by);
    const due = [...this.#held.values()].filter(isDue).map(({ member }) => member);
    const report = new Report(CONTAINER);
    this.#retrying = true;
    try {
      if (due.length > 0) await this.apply(due, report);
    } finally {
      this.#retrying = false;
    }
    // Going back restarts bundles, which is no reason for yet another try.
    if (bundles.admits !== "none") bundles.updatesDue = false;
    if (report.undo.length > 0) await this.history.record(report);
  }

  /** At a boot, before any file is read: puts the old text in force where an edit is refused or held back. */
  restoreFiles(): void {
    for (const held of restoredConfigs(this.#runtime)) this.#held.set(keyOf(held.member), held);
    this.#heldBefore = { configs: [...this.#held.keys()], files: this.#runtime.bundles.record.heldFiles ?? [] };
  }

  /** At a boot, takes up what the bundles' records say is held. */
  restore(): void {
    const { bundles } = this.#runtime;
    this.#heldBefore = undefined;
    for (const bundle of bundles.all()) {
      const { held, location } = bundle.record;
      if (!held || this.#held.has(location) || (held.revision === undefined && !held.removal)) continue;
      const member =
        held.revision === undefined ? removalOf(bundles, bundle) : updateOf(bundles, bundle, held.revision);
      const problem = reviveProblem(held.problems[0]!);
      const pending = isUnmet(problem) || concernsConfig(problem);
      this.#held.set(location, { member, problem, by: held.by, dependsOn: held.dependsOn ?? [], pending });
    }
    this.#recordHolds();
  }

  /** After a boot: a revision that arrived while the container was down and does not run gives way to the last that did, with those wired to it. */
  async fallBackToGood(): Promise<void> {
    const { bundles } = this.#runtime;
    for (;;) {
      const unproven = bundles.all().filter(({ record }) => record.good && record.good !== record.revision);
      // Failures first, since those that only wait may be waiting for them.
      const culprit = unproven.find(({ failed }) => failed) ?? unproven.find(({ problems }) => problems.length > 0);
      if (!culprit) return;
      await this.#fallBack(culprit, unproven);
    }
  }

  async #fallBack(culprit: Bundle, unproven: readonly Bundle[]): Promise<void> {
    const { bundles } = this.#runtime;
    const members = new Map(
      unproven.map((bundle) => [
        { ...updateOf(bundles, bundle, bundle.record.revision), action: "update" } as Member,
        bundle,
      ]),
    );
    const obstacle = { problem: summarise(culprit.problems), culprit: culprit.record.location };
    const holds = this.#holdsFor([obstacle], [...members.keys()], new Dependencies(this.#runtime).observe());
    const put = [...holds.keys()].map((member) => members.get(member)!.record);
    await this.#changes.apply(() => ({
      put: put.map((record) => ({ ...record, revision: record.good!, previous: undefined })),
      force: true,
    }));
    const report = new Report(CONTAINER);
    for (const [member, hold] of holds) this.#noteHeld(member, hold, report);
    await this.history.record(report);
  }

  /** Held members of the releases that these belong to: those that they hold back, and those that hold them back. */
  #companionsOf(members: readonly Member[]): Member[] {
    const own = members.flatMap(({ subjects }) => subjects);
    const subjects = new Set(own);
    for (const subject of subjects) {
      const blocker = this.#held.get(subject)?.by;
      if (blocker !== undefined) subjects.add(blocker);
      for (const [key, { by }] of this.#held) if (by === subject) subjects.add(key);
    }
    return [...subjects].flatMap((subject) => (own.includes(subject) ? [] : (this.#held.get(subject)?.member ?? [])));
  }

  #heldAndWiredTo(members: readonly Member[]): Member[] {
    const subjects = members.flatMap((member) => member.subjects);
    const others = [...this.#held].filter(
      ([key, { member, by }]) => !subjects.includes(key) && !member.hopeless && by === undefined,
    );
    if (others.length === 0 || this.#runtime.bundles.admits === "none") return [];
    const dependencies = new Dependencies(this.#runtime).observe();
    for (const [key, { dependsOn }] of others) dependencies.add(key, dependsOn);
    const wired = others
      .map(([, { member }]) => member)
      .filter((member) => dependencies.wired(member.subjects, subjects));
    return [...wired, ...this.#companionsOf(wired)];
  }

  /** `taking` are the members that still had something to ask for. */
  async #attempt(members: readonly Member[], dryRun = false): Promise<{ outcome: Outcome; taking: Member[] }> {
    let taking: Member[] = [];
    const changeOf = async (member: Member): Promise<Change | undefined> => {
      try {
        return await member.change(members);
      } catch (error) {
        return {
          obstacles: [
            { problem: asProblem(error, "CHANGE_FAILED", `${member.file} cannot be read`), culprit: keyOf(member) },
          ],
        };
      }
    };
    const plan = async (): Promise<Change> => {
      const changes = await Promise.all(members.map(changeOf));
      taking = members.filter((_, index) => changes[index]);
      return mergeChanges(changes.filter((change) => change !== undefined));
    };
    const outcome = await this.#changes.attempt(plan, { dryRun });
    for (const [key, { member }] of this.#held)
      if (members.includes(member) && !taking.includes(member)) this.#held.delete(key);
    return { outcome, taking };
  }

  /** The members that the obstacles are blamed on, and those that are wired to them. */
  #holdsFor(obstacles: readonly Obstacle[], members: readonly Member[], dependencies: Dependencies): Map<Member, Hold> {
    const holds = new Map<Member, Hold>();
    const dependsOn = ({ subjects }: Member): Subject[] => [...dependencies.of(subjects)];
    const changing = members.filter(({ action }) => action !== "keep");
    for (const { problem, culprit = "" } of obstacles) {
      const itself = members.filter(({ subjects }) => subjects.includes(culprit));
      const causes = changing.filter(({ subjects }) => dependencies.dependsOn([culprit], subjects));
      const blamed = [itself, causes].find(({ length }) => length > 0) ?? members;
      for (const member of blamed) if (!holds.has(member)) holds.set(member, { problem, dependsOn: dependsOn(member) });
    }
    // Before the boot, and among files that are all new, there is no old release to keep whole.
    if (this.#runtime.bundles.admits === "none") return holds;
    for (const [blocker, { problem }] of [...holds]) {
      const group = new Set([blocker]);
      for (const { subjects } of group) {
        for (const other of changing) if (dependencies.wired(subjects, other.subjects)) group.add(other);
      }
      if ([...group].every(({ action }) => action === "install")) continue;
      const hold = { problem: heldBackBy(blocker.file, problem), by: keyOf(blocker) };
      for (const member of group) if (!holds.has(member)) holds.set(member, { ...hold, dependsOn: dependsOn(member) });
    }
    return holds;
  }

  #recordHolds(): void {
    const { bundles } = this.#runtime;
    if (!this.#heldBefore) bundles.record = { ...bundles.record, ...storedHolds(this.#runtime, this.#held) };
  }

  #noteApplied(member: Member, report: Report): void {
    for (const subject of member.subjects) this.#held.delete(subject);
    member.applied?.();
    const [problem] = this.#runtime.bundles.at(keyOf(member))?.problems ?? [];
    this.#report(report, member, problem ? "not running" : "applied", problem);
  }

  #noteHeld(member: Member, hold: Hold, report: Report): void {
    const { problem, by } = hold;
    if (member.hold(hold)) {
      for (const subject of member.subjects) this.#held.delete(subject);
      // A try may get as far as stopping the old revision, so one that waits for a setting waits for an edit.
      this.#held.set(keyOf(member), {
        ...hold,
        member,
        pending: isUnmet(problem) && !concernsConfig(problem) && !member.hopeless,
      });
    }
    if (by !== undefined) this.#report(report, member, "held back", problem);
    else this.#report(report, member, isUnmet(problem) ? "pending" : "refused", problem);
  }

  #report(
    report: Report,
    { file, action }: Member,
    outcome: RecordedItem["outcome"],
    problem: Problem | undefined,
  ): void {
    const reason = problem && this.#runtime.logs.masker.mask(problem.message);
    if (action !== "keep") report.add({ name: file, action, outcome, reason });
  }
}
