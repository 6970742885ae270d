import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isUnmet, Problem, Unmet, type Home, type ProblemDetails } from "../api/index.ts";
import { messageOf, replaceFile } from "../internal/index.ts";
import type { Repository } from "../features/descriptor.ts";

const FORMAT = 1;

export const DEFAULT_START_LEVEL = 80;

export interface StoredProblem extends Omit<ProblemDetails, "cause"> {
  readonly code: string;
  readonly unmet: boolean;
}

/** An update or a removal that was asked for and has not been made: pending if all its problems are unmet needs, else refused. */
export interface HeldChange {
  /** Set if there is a revision to try again. */
  readonly revision?: string;
  readonly removal?: true;
  /** The part of its release that holds it back. */
  readonly by?: string;
  readonly dependsOn?: readonly string[];
  readonly problems: readonly StoredProblem[];
}

/** A `.cfg` whose edit is refused or held back. Its old text is kept, or a restart would let half of a release in. */
export interface HeldConfig {
  readonly file: string;
  readonly by?: string;
  /** The hash of the text that was refused, if the edit failed itself. */
  readonly refused?: string;
  /** None if the file is new. */
  readonly textInForce?: string;
  readonly problem: StoredProblem;
}

/** A new bundle or a descriptor that is held together with other files of its release. */
export interface HeldFile {
  readonly location: string;
  readonly content: string;
  readonly by?: string;
  readonly dependsOn: readonly string[];
  readonly problem: StoredProblem;
}

export interface BundleRecord {
  readonly id: number;
  readonly location: string;
  readonly origin: "manual" | "deploy" | "feature";
  /** Listed by a shipped feature, so it runs in safe mode too. */
  readonly shipped?: boolean;
  readonly revision: string;
  /** The target of a rollback. */
  readonly previous?: string;
  /** When `bundle:rollback` put the revision in force. */
  readonly rolledBackAt?: number;
  /** The last revision that was seen to run. */
  readonly good?: string;
  readonly held?: HeldChange;
  readonly level: number;
  readonly started: boolean;
  readonly dynamicImport?: boolean;
  readonly dataName: string;
  /** The locations under which features list it. */
  readonly listedAs?: readonly string[];
  /** What a file in `deploy/` stands over, and the bundle returns to when that file goes. */
  readonly overridden?: Pick<BundleRecord, "location" | "origin" | "revision">;
  /** Shipped features that were installed for it. */
  readonly features?: readonly string[];
}

export interface FeatureRequest {
  readonly name: string;
  readonly range: string;
  /** `user`, `boot`, or the location of the descriptor in `deploy/` that made it. */
  readonly origin: string;
}

/** The descriptors that were added, and the features that were asked for. */
export interface Wish {
  readonly repositories: readonly Repository[];
  readonly requests: readonly FeatureRequest[];
}

export interface ContainerRecord extends Wish {
  readonly startLevel: number;
  readonly heldConfigs?: readonly HeldConfig[];
  readonly heldFiles?: readonly HeldFile[];
  /** The content last acted on, by location: whatever came of it holds until the content changes. */
  readonly seen: Readonly<Record<string, string>>;
}

export interface StoredState extends ContainerRecord {
  /** Counts writes, so that recovery can tell whether a change was committed. */
  readonly generation: number;
  readonly nextId: number;
  readonly bundles: readonly BundleRecord[];
}

export const EMPTY_STATE: StoredState = {
  generation: 0,
  nextId: 1,
  startLevel: 100,
  bundles: [],
  repositories: [],
  requests: [],
  seen: {},
};

/** Version 0.1.0 stored `overridden` under another name. */
function fromVersion010({ beneath, ...record }: BundleRecord & { beneath?: BundleRecord["overridden"] }): BundleRecord {
  return beneath ? { ...record, overridden: beneath } : record;
}

export function readState(home: Home): StoredState {
  const file = join(home.data, "state.json");
  if (!existsSync(file)) return EMPTY_STATE;
  try {
    const { format, ...state } = JSON.parse(readFileSync(file, "utf8")) as StoredState & { format: unknown };
    if (format !== FORMAT) throw new Error(`it has format ${format}, and this version reads format ${FORMAT}`);
    return { ...state, bundles: state.bundles.map(fromVersion010) };
  } catch (error) {
    throw new Problem("STATE_UNREADABLE", {
      at: { file },
      message: `The stored state cannot be read: ${messageOf(error)}.`,
      hint: "Use the version that wrote it, or restore it from a backup. If you move it away, deploy/ and etc/ are installed anew.",
    });
  }
}

export function writeState(home: Home, state: StoredState): Promise<void> {
  return replaceFile(join(home.data, "state.json"), JSON.stringify({ format: FORMAT, ...state }, undefined, 1), 0o600);
}

export function storeProblem(problem: Problem): StoredProblem {
  const { code, message, at, hint, chain, severity } = problem;
  return { code, message, at, hint, chain, severity, unmet: isUnmet(problem) };
}

export function reviveProblem(stored: StoredProblem): Problem {
  return new (stored.unmet ? Unmet : Problem)(stored.code, stored);
}
