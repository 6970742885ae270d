import { serviceKey, type BundleContext, type BundleSource, type Part, type ServiceKey } from "caravanserai";
import type { BrokerLogin } from "./entries.ts";
import {
  AXIS2_FILE,
  deployedNamingFiles,
  factoriesIn,
  JNDI_FILE,
  lookUpDestination,
  Naming,
  parseAxis2,
  parseJndi,
} from "./naming.ts";
import { jmsUri } from "./uris.ts";

export type JndiEntry =
  | ({ readonly kind: "connectionFactory" } & BrokerLogin)
  /** `uri` is its endpoint for routes. */
  | { readonly kind: "queue" | "topic"; readonly name: string; readonly uri: string };

/** The names of jndi.properties and axis2.xml, for bundles. */
export interface Jndi {
  lookup(name: string): JndiEntry | undefined;
}

export const Jndi: ServiceKey<Jndi> = serviceKey("synapse.Jndi");

/** A naming file in `deploy/`. Bundles that use names are restarted when one comes, changes or goes. */
export const NamingFile: ServiceKey<string> = serviceKey("synapse.NamingFile");

export function jndiService({ home, bundle }: BundleContext): Jndi {
  const naming = new Naming(home, bundle.root);
  return {
    lookup(name) {
      const { parameters, login } = naming.environment(
        naming.factories.has(name) ? { "transport.jms.ConnectionFactory": name } : {},
      );
      const factory = naming.factories.has(name) ? login : factoriesIn(parameters).get(name);
      if (factory) return { kind: "connectionFactory", ...factory };
      const destination = lookUpDestination(parameters, name, "queue");
      return destination && { ...destination, uri: jmsUri({ destination, login }) };
    },
  };
}

/** The part for a lone jndi.properties or axis2.xml. */
export function namingFilePart(source: BundleSource): Part | undefined {
  const [path] = source.files;
  const name = path?.toLowerCase();
  if (!source.lone || (name !== JNDI_FILE && name !== AXIS2_FILE)) return undefined;
  return {
    prepare() {
      const file = { text: source.text(path!) };
      const display = source.display(path!);
      const factories =
        name === JNDI_FILE ? factoriesIn(parseJndi(file.text, display)) : new Map<string, BrokerLogin>();
      if (name === AXIS2_FILE) parseAxis2(file.text, display);
      deployedNamingFiles.set(name, file);
      return {
        start(ctx) {
          deployedNamingFiles.set(name, file);
          ctx.onStop(() => {
            if (deployedNamingFiles.get(name) === file) deployedNamingFiles.delete(name);
          });
          ctx.services.register(NamingFile, name, { file: name });
          // In the form that `connectionFactory=#NAME` takes.
          for (const [id, login] of factories)
            ctx.services.register(id, { written: Object.entries(login).filter(([, value]) => value !== undefined) });
        },
      };
    },
  };
}
