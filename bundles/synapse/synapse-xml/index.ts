// Reads Synapse XML into the route model. It opens no port: that is the feature `synapse`.
import { Deployer, type BundleContext } from "caravanserai";
import { registerComponent, registerNamed, StepKind } from "caravanserai/camel-core";
import { directory } from "./directory.ts";
import { httpSource } from "./flow/http-source.ts";
import { synapseStep } from "./flow/steps.ts";
import { Jndi, jndiService, namingFilePart } from "./jms/files.ts";
import { NamingWatcher } from "./jms/watcher.ts";
import { synapsePart } from "./part.ts";

export { SynapseTransport, type SynapseListener } from "./flow/http-source.ts";
export { Jndi, type JndiEntry } from "./jms/files.ts";
export * from "./kit.ts";
export { PAYLOAD_NAMESPACE } from "./message/envelope.ts";

export function start(ctx: BundleContext): void {
  registerComponent(ctx.services, httpSource);
  registerNamed(ctx.services, StepKind, synapseStep);
  ctx.services.register(Jndi, jndiService(ctx));
  const watcher = new NamingWatcher(ctx);
  ctx.services.register(Deployer, { read: (source) => namingFilePart(source) ?? synapsePart(source, watcher) });
  ctx.onBundleEvent(({ type, bundle }) => type === "uninstalled" && directory.forget(bundle.id));
}
