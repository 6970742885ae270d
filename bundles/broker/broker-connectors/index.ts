import { Command, type Bound, type BundleContext } from "caravanserai";
import { Accounts } from "caravanserai/accounts";
import { Broker } from "caravanserai/activemq-broker";
import { Admission } from "./admission.ts";
import { Connectors, Protocol, SignIn } from "./api.ts";
import { connectorCommands } from "./commands.ts";
import { ConnectorSet } from "./connector-set.ts";

export * from "./api.ts";
export { actingAs, mayReceive, type Acting } from "./rights.ts";
export { Inbox } from "./inbox.ts";
export { keptBytes } from "./kept.ts";

export const needs = { broker: Broker, accounts: Accounts } as const;

export async function start(ctx: BundleContext, { broker, accounts }: Bound<typeof needs>): Promise<void> {
  const admission = new Admission(accounts.supplemented());
  ctx.onStop(() => admission.accounts.close());
  const connectors = new ConnectorSet(ctx, admission);
  ctx.scope.own("connectors", () => connectors.apply({ connectors: [], sslContext: undefined }));
  let running = false;
  ctx.onStop(
    await broker.watchConfiguration(async (configuration) => {
      // A faulty edit is refused. At a start there is nothing to go back to, so the sound connectors open and the others say why not.
      if (running) await connectors.check(configuration);
      admission.configure(configuration);
      await connectors.apply(configuration);
    }),
  );
  running = true;
  ctx.services.register(SignIn, {
    admit: async (address, credentials, allowAnonymous) =>
      (await admission.identify({ allowAnonymous }, address, credentials)) ?? admission.anonymous(),
    recall: (account) => (account === undefined ? admission.anonymous() : admission.accounts.named(account)),
  });
  ctx.onStop(
    admission.accounts.onChange(() => {
      void connectors.refresh();
    }),
  );
  ctx.services.track(Protocol, {
    added: (protocol) => connectors.add(protocol),
    removed: (protocol) => connectors.remove(protocol),
  });
  ctx.services.register(Connectors, connectors);
  for (const description of connectorCommands(connectors, broker)) ctx.services.register(Command, description);
}
