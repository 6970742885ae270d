// The workers of a group share their connections to the broker, as the routes of one process do. So they can have one
// client id, and a topic's subscription can wait for the replacement of a worker.
import type { Broker, Connection } from "caravanserai/activemq-broker";
import type { SessionEvents } from "../provider.ts";
import type { HostedReceiver } from "./hosted-receiver.ts";

export class GroupConnection {
  readonly connection: Connection;
  readonly sessions = new Set<SessionEvents>();
  readonly #forget: () => void;
  /** Those of workers that have died, until their routes run again or are taken away. */
  readonly #kept = new Set<HostedReceiver>();

  constructor(broker: Broker, group: string, clientId: string | undefined, forget: () => void) {
    this.#forget = forget;
    this.connection = broker.connect({
      protocol: "vm",
      clientId,
      sharesClientId: true,
      remoteAddress: `the workers of ${group}`,
      independentSends: true,
      onBlocked: (reason) => this.sessions.forEach((session) => session.blocked(reason)),
      onClosed: (cause) => {
        this.close();
        this.sessions.forEach((session) => session.lost(cause));
      },
    });
  }

  keep(receiver: HostedReceiver): void {
    this.#kept.add(receiver);
    receiver.onSuccession = () => this.#drop(receiver);
  }

  /** A change of the bundle has ended. What its routes still wanted, they have joined by now. */
  dropKeptOf(bundle: string): void {
    for (const receiver of this.#kept) if (receiver.options.owner!.bundle === bundle) this.#drop(receiver);
  }

  leave(session: SessionEvents): void {
    this.sessions.delete(session);
    this.#closeIfUnused();
  }

  close(): void {
    for (const receiver of this.#kept) receiver.close();
    this.#kept.clear();
    this.connection.close();
    this.#forget();
  }

  #drop(receiver: HostedReceiver): void {
    this.#kept.delete(receiver);
    receiver.close();
    this.#closeIfUnused();
  }

  #closeIfUnused(): void {
    if (this.sessions.size + this.#kept.size === 0 && !this.connection.closed) this.close();
  }
}
