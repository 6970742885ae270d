import type { Outbox, Participant, Stage, Transaction } from "caravanserai/routes";
import { after, ignore, type Wait } from "./flow.ts";
import { Participants } from "./participants.ts";
import type { Unit } from "./unit.ts";

/** A unit of work within another: what the steps of one `transacted` block make final together. */
export class RouteTransaction extends Participants implements Transaction {
  /** The exchange that began it. */
  readonly owner: { readonly unit: Unit };
  readonly outer: RouteTransaction | undefined;
  /** Its sends commit with the unit of work, so that they are one transaction with the source's acknowledgement. */
  readonly sendsWithUnit: boolean;
  outbox: Outbox | undefined;
  open = true;
  rolledBack = false;
  /**
   * An error handler's steps have worked in it, as when a part of a split was dead-lettered. That must not be undone
   * silently.
   */
  holdsHandlersWork = false;
  /** Rolls it back when the unit is aborted while the block's steps hang. */
  #inUnit: Participant | undefined;

  constructor(owner: { readonly unit: Unit }, outer: RouteTransaction | undefined, sendsWithUnit: boolean) {
    super();
    this.owner = owner;
    this.outer = outer;
    this.sendsWithUnit = sendsWithUnit;
  }

  override add(participant: Participant, stage?: Stage): void {
    if (!this.#inUnit) {
      this.#inUnit = { rollback: (error) => this.rollback(error) };
      this.owner.unit.add(this.#inUnit);
    }
    super.add(participant, stage);
  }

  /** After a refusal it rolls back what has not committed, and throws. */
  commit(): Wait {
    const { unit } = this.owner;
    this.#close();
    if (!this.hasParticipants) return undefined;
    const refused = (error: unknown): Wait => {
      this.rolledBack = true;
      return after(this.rollBackAll(error, ignore), () => {
        throw error;
      });
    };
    try {
      return this.commitAll(unit)?.catch(refused);
    } catch (error) {
      return refused(error);
    }
  }

  rollback(error: unknown): Wait {
    this.rolledBack ||= this.open;
    this.#close();
    return this.rollBackAll(error, ignore);
  }

  #close(): void {
    this.open = false;
    if (this.#inUnit) this.owner.unit.remove(this.#inUnit);
  }
}
