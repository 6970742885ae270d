// In the main process: lets workers use the embedded broker.
import type { BundleContext } from "caravanserai";
import type { Broker } from "caravanserai/activemq-broker";
import { Crossing, type Connection } from "caravanserai/internal";
import { Lanes } from "caravanserai/journal";
import type { Succession } from "../providers/succession.ts";
import { GroupConnection } from "./group-connections.ts";
import { HostedSession } from "./hosted-session.ts";
import { TOPIC, type SessionCalls, type SessionNews } from "./protocol.ts";

export interface EmbeddedBroker {
  isOwn(url: string): boolean;
  /** Throws unless the broker runs, and the URL can mean no other. */
  reach(url: string): Promise<Broker>;
}

export function serveWorkers(ctx: BundleContext, succession: Succession, embedded: EmbeddedBroker): void {
  const shared = new Map<string, GroupConnection>();

  function connectionOf(broker: Broker, group: string, clientId: string | undefined): GroupConnection {
    const key = JSON.stringify([group, clientId]);
    if (!shared.has(key)) shared.set(key, new GroupConnection(broker, group, clientId, () => shared.delete(key)));
    return shared.get(key)!;
  }

  function accept(worker: Connection<SessionNews>): SessionCalls {
    let session: HostedSession;
    return {
      isOwn: (url) => embedded.isOwn(url),
      async open(url, clientId) {
        const broker = await embedded.reach(url);
        if (worker.closed) throw new Error("The worker has gone.");
        const connection = connectionOf(broker, worker.worker.group, clientId);
        session = new HostedSession(worker, connection, succession, ctx.services.get(Lanes)!);
        return session.lane.id;
      },
      hasRoom: (destination, persistent, bytes) => session.hasRoom(destination, persistent, bytes),
      check: (message) => session.check(message),
      createTemporaryQueue: () => session.createTemporaryQueue(),
    };
  }

  ctx.onBundleEvent(({ type, bundle }) => {
    if (type !== "stopping" || shared.size === 0) return;
    ctx.afterChange(() => shared.forEach((connection) => connection.dropKeptOf(bundle.name)));
  });
  const stop = ctx.services.get(Crossing)?.serve(TOPIC, accept);
  ctx.scope.own("sessions of workers", () => {
    stop?.();
    for (const connection of shared.values()) connection.close();
  });
}
