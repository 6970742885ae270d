// In the main process: what the route engines of all processes share. The main process's own engine is a member too.
import type { ParkedContent, RouteAddress } from "caravanserai/delivery";
import type { Connection } from "caravanserai/internal";
import type { RouteStore } from "../state/store.ts";
import { BondTable } from "./bonds.ts";
import { Claims } from "./claims.ts";
import type { Answer, EngineCalls, HubCalls, HubWrites, News, Offer, Request } from "./protocol.ts";

export type EngineLine = Pick<Connection<EngineCalls>, "call" | "notify" | "closed">;

export class Member {
  readonly line: EngineLine;
  /** None for the main process. */
  readonly group: string | undefined;
  offers: readonly Offer[] = [];
  awaited: readonly string[] = [];
  calls = 0;

  constructor(line: EngineLine, group: string | undefined) {
    this.line = line;
    this.group = group;
  }
}

export class Hub {
  readonly bonds: BondTable;
  readonly #store: RouteStore;
  readonly #members = new Set<Member>();
  readonly #claims = new Claims();
  /** Who has each call that has not ended. */
  readonly #takers = new Map<string, Member>();
  /** What workers that have died were consuming, until it is consumed again. */
  #down: (Offer & { readonly group: string | undefined })[] = [];

  constructor(store: RouteStore, groupOf: (bundle: string) => string | undefined) {
    this.#store = store;
    this.bonds = new BondTable(groupOf);
  }

  join(member: Member): Omit<HubCalls, "lane" | "numberedRouteId"> & HubWrites {
    const claims = this.#claims;
    this.#members.add(member);
    this.#tellOffers();
    this.#tellAwaited();
    return {
      claim: (key) => claims.take(key, member),
      hold: (key) => claims.take(key, member),
      release: (key) => claims.release(key, member),
      whenFree: (key) => claims.whenFree(key),
      reserveIds: (least, count) => this.#store.reserveStamps(least, count),
      declare: (bundle, bonds) => this.bonds.declare(bundle, bonds),
      announce: (news) => this.#tellOthers(member, news),
      offer: (offers) => {
        member.offers = offers;
        this.#down = this.#down.filter((lost) => !offers.some(({ name }) => name === lost.name));
        this.#tellOffers();
      },
      awaitReplies: (addresses) => {
        member.awaited = addresses;
        this.#tellAwaited();
      },
      call: (request) => this.#relay(member, request),
      outcome: (id) => this.#outcomeOf(id),
      abort: (id) => this.#takers.get(id)?.line.notify("abort", id),
    };
  }

  leave(member: Member, died: boolean): void {
    this.#members.delete(member);
    this.#claims.releaseAll(member);
    if (died) this.#down.push(...member.offers.map((offer) => ({ ...offer, group: member.group, down: true })));
    this.#tellOffers();
    this.#tellAwaited();
    this.#tellOthers(member, { kind: "left", died });
  }

  /** It has been uninstalled. */
  forget(bundle: string): void {
    this.bonds.forget(bundle);
    if (!this.#down.some((lost) => lost.bundle === bundle)) return;
    this.#down = this.#down.filter((lost) => lost.bundle !== bundle);
    this.#tellOffers();
  }

  /** False if no worker runs the route. */
  async replayInWorker(route: RouteAddress, message: ParkedContent): Promise<boolean> {
    for (const { line, group } of [...this.#members]) {
      if (group !== undefined && (await line.call("replay", route, message))) return true;
    }
    return false;
  }

  #tellOthers(sender: Member, news: News): void {
    for (const member of this.#members) if (member !== sender) member.line.notify("hear", news);
  }

  #tellOffers(): void {
    for (const { line, group } of this.#members) {
      const live = [...this.#members].filter((other) => other.group !== group).flatMap(({ offers }) => offers);
      const offers = [...live, ...this.#down.filter((lost) => lost.group !== group)];
      line.notify("hear", { kind: "offers", offers });
    }
  }

  #tellAwaited(): void {
    for (const member of this.#members) {
      const addresses = [...this.#members].filter((other) => other !== member).flatMap(({ awaited }) => awaited);
      member.line.notify("hear", { kind: "awaited", addresses });
    }
  }

  /** The consumer with the fewest calls gets it, and among equals each has its turn. */
  #takerOf(caller: Member, name: string): Member | undefined {
    let chosen: Member | undefined;
    for (const member of this.#members) {
      if (member.group === caller.group || !member.offers.some((offer) => offer.name === name)) continue;
      if (!chosen || member.calls < chosen.calls) chosen = member;
    }
    if (chosen && this.#members.delete(chosen)) this.#members.add(chosen);
    return chosen;
  }

  async #relay(caller: Member, request: Request): Promise<Answer> {
    const taker = this.#takerOf(caller, request.name);
    if (!taker) return { status: "changing" };
    let answer: Answer | undefined;
    this.#takers.set(request.id, taker);
    taker.calls++;
    try {
      answer = await taker.line.call("take", request);
      return answer;
    } catch (error) {
      if (taker.line.closed) return { status: "died" };
      throw error;
    } finally {
      taker.calls--;
      if (answer?.status !== "routed" || !answer.held) this.#takers.delete(request.id);
    }
  }

  async #outcomeOf(id: string): Promise<void> {
    try {
      await this.#takers.get(id)!.line.call("outcome", id);
    } finally {
      this.#takers.delete(id);
    }
  }
}
