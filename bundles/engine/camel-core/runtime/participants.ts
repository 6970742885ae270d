import type { CommitScope, Participant, Stage } from "caravanserai/routes";
import type { Wait } from "./flow.ts";

const BEFORE_JOURNAL: readonly Stage[] = ["flush", "store", "keyed-store", "send"];
const AFTER_JOURNAL: readonly Stage[] = ["acknowledging-send", "acknowledge", "key"];

/** What a commit needs of the unit of work that it is part of. */
export interface Committer {
  /** Gives a promise while writes to the journal have yet to reach the disk. */
  flush(): Wait;
  throwIfAborted(): void;
}

/** The participants of a unit of work or a transaction, and the order in which they commit. Each is told once. */
export class Participants implements CommitScope {
  /** One of them holds work that commits after the journal, as a table poller's transaction does. */
  workFollowsJournal = false;
  /** How many of them are more than keys. */
  working = 0;
  #stages: Map<Participant, Stage> | undefined;
  #byKey: Map<unknown, Participant> | undefined;
  #resources: Map<unknown, unknown> | undefined;

  get resources(): Map<unknown, unknown> {
    this.#resources ??= new Map();
    return this.#resources;
  }

  get hasParticipants(): boolean {
    return this.#stages !== undefined && this.#stages.size > 0;
  }

  /** Then a commit is one write, and does not wait. */
  get onlyJournal(): boolean {
    if (this.#stages) for (const stage of this.#stages.values()) if (stage !== "journal") return false;
    return true;
  }

  add(participant: Participant, stage: Stage = "store"): void {
    this.#stages ??= new Map();
    if (!participant.isKey && !this.#stages.has(participant)) this.working++;
    if (stage === "acknowledge" || stage === "acknowledging-send") this.workFollowsJournal = true;
    this.#stages.set(participant, stage);
  }

  enlist<P extends Participant>(key: unknown, create: () => P, stage?: Stage): P {
    const known = this.find<P>(key);
    if (known) return known;
    const created = create();
    this.#byKey ??= new Map();
    this.#byKey.set(key, created);
    this.add(created, stage);
    return created;
  }

  find<P extends Participant>(key: unknown): P | undefined {
    const participant = this.#byKey?.get(key);
    return participant && this.#stages!.has(participant) ? (participant as P) : undefined;
  }

  remove(participant: Participant): void {
    if (this.#stages?.delete(participant) && !participant.isKey) this.working--;
  }

  #some(test: (participant: Participant, stage: Stage) => boolean): boolean {
    if (this.#stages) for (const [participant, stage] of this.#stages) if (test(participant, stage)) return true;
    return false;
  }

  /** If it throws or rejects, those that have not committed are still enlisted, to be rolled back. */
  commitAll(committer: Committer, onlyWaiting?: () => void): Wait {
    return this.onlyJournal ? this.#writeFrame() : this.#commitStages(committer, onlyWaiting);
  }

  /** It goes on past a rollback that fails, and never rejects. */
  rollBackAll(error: unknown, warn: (problem: unknown) => void): Wait {
    const waits: Promise<unknown>[] = [];
    const participants = [...(this.#stages?.keys() ?? [])];
    this.#stages?.clear();
    this.working = 0;
    for (const participant of participants) {
      try {
        const result = participant.rollback?.(error);
        if (result instanceof Promise) waits.push(result.catch(warn));
      } catch (problem) {
        warn(problem);
      }
    }
    return waits.length === 0 ? undefined : Promise.all(waits).then(() => undefined);
  }

  #inStage(wanted: Stage): Participant[] {
    const found: Participant[] = [];
    if (this.#stages) for (const [participant, stage] of this.#stages) if (stage === wanted) found.push(participant);
    return found;
  }

  async #commitStages(committer: Committer, onlyWaiting?: () => void): Promise<void> {
    await this.#commitEach(BEFORE_JOURNAL, committer, onlyWaiting);
    committer.throwIfAborted();
    await this.#writeFrame();
    if (!this.#some((_participant, stage) => stage === "acknowledging-send")) onlyWaiting?.();
    await this.#commitEach(AFTER_JOURNAL, committer, onlyWaiting);
  }

  async #commitEach(stages: readonly Stage[], committer: Committer, onlyWaiting?: () => void): Promise<void> {
    for (const participant of stages.flatMap((stage) => this.#inStage(stage))) {
      if (participant.commit) {
        await committer.flush();
        committer.throwIfAborted();
        const committing = participant.commit();
        if (participant.keepsOrder && !this.#some(couldBeOvertaken)) onlyWaiting?.();
        if (participant.onlyFlushes && this.#stages!.size === 1) onlyWaiting?.();
        await committing;
      }
      this.remove(participant);
    }
  }

  /** Whatever can fail comes first, and then all write in one run, which the journal keeps together. */
  #writeFrame(): Wait {
    const participants = this.#inStage("journal");
    for (const participant of participants) participant.prepare?.();
    const write = (): void => {
      for (const participant of participants) {
        this.remove(participant);
        participant.commit?.();
      }
    };
    return admitAll(participants, 0, write);
  }
}

function couldBeOvertaken(participant: Participant, stage: Stage): boolean {
  return participant.admit !== undefined || (stage.endsWith("send") && !participant.keepsOrder);
}

function admitAll(participants: readonly Participant[], from: number, write: () => void): Wait {
  for (let index = from; index < participants.length; index++) {
    const participant = participants[index]!;
    if (!participant.admit) continue;
    let others: Wait;
    const own = participant.admit(() => {
      others = admitAll(participants, index + 1, write);
    });
    return own ? own.then(() => others) : others;
  }
  write();
  return undefined;
}
