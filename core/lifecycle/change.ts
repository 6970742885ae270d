import { isUnmet, Problem, Unmet } from "../api/index.ts";
import type { FileChanges } from "../home/file-changes.ts";
import type { BundleRecord, ContainerRecord, Wish } from "../home/state.ts";

export type NewRecord = Omit<BundleRecord, "id" | "dataName">;

/** A part of a change: a bundle by its location, or a configuration by `configSubject`. */
export type Subject = string;

export const configSubject = (pid: string): Subject => `config:${pid}`;

/** Why a change cannot be made, and the part that failed, where one did. */
export interface Obstacle {
  readonly problem: Problem;
  readonly culprit?: Subject;
}

/** Install, update, feature change and configuration change are all one of these. */
export interface Change {
  readonly add?: readonly NewRecord[];
  readonly put?: readonly BundleRecord[];
  readonly remove?: readonly number[];
  /** Wired and evaluated anew. */
  readonly reload?: readonly number[];
  /** Prepared and started anew. */
  readonly restart?: readonly number[];
  readonly record?: Partial<ContainerRecord>;
  /** The content that it acts on, by location; `undefined` for a file that has gone. */
  readonly seen?: Readonly<Record<string, string | undefined>>;
  readonly files?: FileChanges;
  /** Those of `files` that hold a secret which their text does not give away. */
  readonly privateFiles?: readonly string[];
  /** Paths of `.cfg` files to read again. */
  readonly configFiles?: readonly string[];
  /** What the added bundles must do for the change to stand. */
  readonly addedMust?: "compile" | "start";
  /** The locations of the added bundles that `addedMust` does not apply to. */
  readonly exempt?: readonly string[];
  /** It stands even if bundles that ran no longer can. */
  readonly force?: boolean;
  /** What it deletes. Bundles that need those may end up waiting, unless the change updates them too. */
  readonly deleted?: readonly Subject[];
  /** Parts that are known to be broken. The rest is prepared all the same, to learn what is wired to them. */
  readonly obstacles?: readonly Obstacle[];
  /** By location: why each bundle is wanted, for messages. */
  readonly reasons?: ReadonlyMap<string, readonly string[]>;
}

/** What a change replaced. It is stored, so that the change can be undone. */
export interface Undo {
  /** Without `before`, the bundle was added. */
  readonly bundles: readonly { readonly id: number; readonly location: string; readonly before?: BundleRecord }[];
  /** The text of each `.cfg`; none where there was no file. */
  readonly configs: readonly { readonly file: string; readonly before?: string; readonly after?: string }[];
  readonly wish?: Wish;
}

export function mergeChanges(changes: readonly Change[]): Change {
  return {
    add: changes.flatMap(({ add = [] }) => add),
    put: changes.flatMap(({ put = [] }) => put),
    remove: changes.flatMap(({ remove = [] }) => remove),
    reload: changes.flatMap(({ reload = [] }) => reload),
    restart: changes.flatMap(({ restart = [] }) => restart),
    seen: Object.fromEntries(changes.flatMap(({ seen = {} }) => Object.entries(seen))),
    files: new Map(changes.flatMap(({ files }) => [...(files ?? [])])),
    privateFiles: changes.flatMap(({ privateFiles = [] }) => privateFiles),
    configFiles: changes.flatMap(({ configFiles = [] }) => configFiles),
    deleted: changes.flatMap(({ deleted = [] }) => deleted),
    obstacles: changes.flatMap(({ obstacles = [] }) => obstacles),
    force: changes.every(({ force }) => force),
    record: changes.find(({ record }) => record)?.record,
    reasons: new Map(changes.flatMap(({ reasons = [] }) => [...reasons])),
    addedMust: changes.find(({ addedMust }) => addedMust)?.addedMust,
    exempt: changes.flatMap(({ add = [], addedMust }) => (addedMust ? [] : add.map(({ location }) => location))),
  };
}

/** What an added bundle must do for the change to stand. */
export function demandOn({ addedMust, exempt }: Change, { location }: NewRecord): Change["addedMust"] {
  return addedMust && !exempt?.includes(location) ? addedMust : undefined;
}

/** A revision that never ran is nothing to roll back to. */
export function withRevision(record: BundleRecord, revision: string): BundleRecord {
  if (revision === record.revision) return { ...record, held: undefined };
  const previous = record.good ?? record.revision;
  const target = previous === revision ? record.previous : previous;
  return { ...record, revision, previous: target, held: undefined, rolledBackAt: undefined };
}

/** The first problem, with the others and the reasons below it. */
export function summarise(problems: readonly Problem[], reasons: readonly string[] = []): Problem {
  const [first, ...others] = problems;
  const also = others.map(({ at, message }) => `also${at?.line ? ` ${at.file}:${at.line}` : ""}: ${message}`);
  const { code, message, at, hint, chain, severity, cause } = first!;
  const Kind = problems.every(isUnmet) ? Unmet : Problem;
  return new Kind(code, { message, at, hint, severity, cause, chain: [...chain, ...reasons, ...also] });
}

/** Thrown by a step that knows which parts of the change are at fault. */
export class Refusal extends Error {
  constructor(readonly obstacles: readonly Obstacle[]) {
    super(obstacles[0]!.problem.message);
  }
}
