import { basename } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import {
  Command,
  Deployer,
  MetricSource,
  Problem,
  Workload,
  type Bound,
  type BundleContext,
  type BundleSource,
} from "caravanserai";
import { DeadLetterQueue, MessageStore, ParkedSource } from "caravanserai/delivery";
import { thisWorker, withoutXmlComments } from "caravanserai/internal";
import { Journal } from "caravanserai/journal";
import { queueSearch } from "./search.ts";
import { CONNECTOR_CAPABILITY } from "./api/configuration.ts";
import { Broker } from "./api/session.ts";
import { changeCommands } from "./commands/changes.ts";
import { withKarafForms } from "./commands/karaf.ts";
import { listingCommands } from "./commands/listings.ts";
import { messageCommands } from "./commands/messages.ts";
import { readBrokerFile } from "./config/file.ts";
import { Core } from "./core/core.ts";
import type { BrokerSettings } from "./core/settings.ts";
import { brokerMetrics } from "./metrics.ts";
import { deadLetterQueue, parkedMessages } from "./parked.ts";
import { offerDeadLetterQueue, reachDeadLetterQueue } from "./workers.ts";

const FILE_NAME = "activemq-broker.xml";
const OWN_LOCATION = /[/:.]etc\}?\/activemq-broker\.xml$/;
const IN_BUNDLE = /^(META-INF\/spring|OSGI-INF\/blueprint)\/[^/]+\.xml$/i;

export const needs = { journal: Journal } as const;

/** Looks only at names, so that a malformed broker file is still ours to report. */
function brokerFile(source: BundleSource): string | undefined {
  return source.files.find((path) => {
    if (!(source.lone ? /\.xml$/i : IN_BUNDLE).test(path)) return false;
    if (basename(path) === FILE_NAME) return true;
    const text = withoutXmlComments(source.bytes(path).toString());
    const holds = (name: string): boolean => new RegExp(`<(?:[\\w.-]+:)?${name}[\\s/>]`).test(text);
    // Beside routes, a <broker> is the route deployer's to warn of.
    return holds("broker") && !holds("camelContext") && text.includes("//activemq.apache.org/schema/core");
  });
}

function offeredSchemes({ container }: BundleContext): string[] {
  const capabilities = container.features.list().flatMap((feature) => feature.capabilities);
  return capabilities
    .filter((name) => name.startsWith(CONNECTOR_CAPABILITY))
    .map((name) => name.slice(CONNECTOR_CAPABILITY.length));
}

/**
 * The core starts with the first configuration, so that no message is routed without one, and then outlives every edit.
 */
export function start(ctx: BundleContext, { journal }: Bound<typeof needs>): void {
  let core: Core | undefined;
  let configured = false;
  const open = (settings: BrokerSettings): Core => {
    const blocked = (reason: string | undefined): void =>
      ctx.setCondition("flow control", reason && `Sends are waiting because ${reason}.`, "note");
    const opened = new Core(journal.shared(), settings, { log: ctx.log, blocked });
    ctx.scope.own("broker", () => opened.close());
    const commands = [listingCommands, messageCommands, changeCommands].flatMap((describe) => describe(opened));
    for (const description of withKarafForms(opened, commands)) ctx.services.register(Command, description);
    ctx.services.register(Workload, opened.workload);
    ctx.services.register(MetricSource, { collect: () => brokerMetrics(opened.admin) });
    const deadLetters = deadLetterQueue(opened);
    ctx.services.register(DeadLetterQueue, deadLetters);
    offerDeadLetterQueue(ctx, deadLetters);
    ctx.services.register(ParkedSource, parkedMessages(opened.admin, ctx.services));
    ctx.services.register(MessageStore, queueSearch(opened));
    ctx.services.register(Broker, opened);
    return opened;
  };
  const apply = async (owner: BundleContext, settings: BrokerSettings, file: string): Promise<void> => {
    if (!OWN_LOCATION.test(owner.container.bundles.get(owner.bundle.id)?.location ?? "")) {
      throw new Problem("BROKER_CONFIG", {
        at: { file },
        message: `A container has one broker, and etc/${FILE_NAME} configures it.`,
        hint: "Move this <broker> there.",
      });
    }
    if (core) await core.configure(settings);
    else core = open(settings);
    // The journal notes that the broker runs in the next turn, which must come before any consumer can crash.
    await nextTurn();
    configured = true;
    owner.onStop(() => {
      configured = false;
      // An edit stops the old revision first; only a real stop closes the connectors.
      owner.afterChange(() =>
        configured || core!.closed ? undefined : core!.configure({ ...core!.configuration, connectors: [] }),
      );
    });
  };
  if (thisWorker) reachDeadLetterQueue(ctx);
  ctx.services.register(Deployer, {
    read(source) {
      const path = brokerFile(source);
      if (path === undefined) return undefined;
      // The container's one broker runs in the main process.
      if (thisWorker) return { prepare: () => ({ start: () => undefined }) };
      return {
        prepare(preparing) {
          const settings = readBrokerFile(source.text(path), source.display(path), preparing, offeredSchemes(ctx));
          return { start: (owner) => apply(owner, settings, source.display(path)) };
        },
      };
    },
  });
}
