import { duration, type Bound, type BundleContext } from "caravanserai";
import { Broker } from "caravanserai/activemq-broker";
import { Protocol, type Wire, type WireHandler } from "caravanserai/broker-connectors";

export const needs = { broker: Broker } as const;

export function start(ctx: BundleContext, { broker }: Bound<typeof needs>): void {
  // This feature is on at boot, so the codec waits for the first client.
  let loading: Promise<(wire: Wire) => WireHandler> | undefined;
  ctx.services.register(Protocol, {
    name: "OpenWire",
    schemes: { tcp: "tcp", nio: "tcp", auto: "tcp", ssl: "tls", "nio+ssl": "tls" },
    warnings: { auto: "An auto: connector speaks only OpenWire here. Add a connector for each other protocol." },
    options: {
      maxInactivityDuration: duration({
        default: "30s",
        aliases: ["wireFormat.maxInactivityDuration"],
        doc: "A connection that is silent this long is closed; 0 for never. The client may ask for less.",
      }),
    },
    accept(wire) {
      let handler: WireHandler | undefined;
      loading ??= import("./conversation.ts").then(({ openWireServer }) => openWireServer(broker, ctx.log));
      wire.hold(
        loading.then((accept) => {
          if (wire.open) handler = accept(wire);
        }),
      );
      return {
        read: (buffer, at) => handler!.read(buffer, at),
        drained: () => handler?.drained?.(),
        refuse: (cause) => handler?.refuse?.(cause),
        closed: (orderly) => handler?.closed(orderly),
      };
    },
  });
}
