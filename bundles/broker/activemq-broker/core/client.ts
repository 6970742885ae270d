import { Problem } from "caravanserai";
import { formatDestination, isTemporary, type Destination, type Message } from "caravanserai/messages";
import { RIGHT_VERBS, type ConnectionOptions, type Right } from "../api/session.ts";
import type { Context } from "./context.ts";
import { checkName, type Router } from "./router.ts";
import type { Temporaries } from "./temporaries.ts";

export interface ClientNeeds {
  readonly context: Pick<Context, "settings" | "newId">;
  readonly router: Pick<Router, "wouldCreate">;
  readonly temporaries: Temporaries;
}

/** Who is behind a connection, and what they may do. */
export class Client {
  readonly #needs: ClientNeeds;
  #serial = 0;
  readonly options: ConnectionOptions;
  readonly id: string;
  readonly clientId: string | undefined;
  closed = false;

  constructor(needs: ClientNeeds, options: ConnectionOptions) {
    this.#needs = needs;
    this.options = options;
    this.id = needs.context.newId();
    this.clientId = options.clientId;
  }

  get label(): string {
    const { protocol, clientId, remoteAddress } = this.options;
    return `the ${protocol} client ${clientId ?? remoteAddress ?? this.id}`;
  }

  nextSerial(): number {
    return ++this.#serial;
  }

  checkOpen(): void {
    if (this.closed) throw new Problem("BROKER_CLOSED", { message: "The connection to the broker is closed." });
  }

  /** Checks the right to send a message, and fills in what the broker gives it. */
  prepare(message: Message): void {
    this.checkOpen();
    if (this.options.authorise) this.#demandWrite(message.destination);
    if (message.id === "") message.id = `${this.id}:1:1:${this.nextSerial()}`;
    if (message.priority >>> 0 !== message.priority || message.priority > 9) {
      message.priority = Math.min(9, Math.max(0, Math.trunc(message.priority) || 0));
    }
    if (this.#needs.context.settings.stampUser) message.userId = this.options.user;
  }

  demandRead(destination: Destination): void {
    checkName(destination);
    this.demand("read", destination);
    if (isTemporary(destination)) this.#needs.temporaries.ownedBy(destination, this);
  }

  demand(right: Right, destination: Destination): void {
    if (this.options.authorise?.(right, destination) !== false) return;
    const who = this.options.user === undefined ? "This client" : `The user "${this.options.user}"`;
    throw new Problem("ACCESS_DENIED", {
      message: `${who} may not ${RIGHT_VERBS[right]} ${formatDestination(destination)}.`,
    });
  }

  #demandWrite(destination: Destination): void {
    if (destination.members) return destination.members.forEach((member) => this.#demandWrite(member));
    this.demand("write", destination);
    if (this.#needs.router.wouldCreate(destination)) this.demand("create", destination);
  }
}
