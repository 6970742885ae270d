// What Camel Main, Spring Boot and Quarkus set on the AMQP components from application.properties.
import { Problem, type Options } from "caravanserai";
import type { Site } from "caravanserai/camel-core";
import { readOptions } from "caravanserai/internal";
import { amqpAddress } from "./amqp-beans.ts";
import { OPTIONS } from "./options.ts";
import { asAmqp1, type Written } from "./settings.ts";

const AMQP = "camel.component.amqp";
const OF_ADDRESS = ["host", "port", "useSsl", "useTopicPrefix"];
/** The prefix of each framework's connection factory, and its name for the URL. */
const QPID_FACTORIES = [
  ["amqphub.amqp10jms", "remoteUrl"],
  ["quarkus.qpid-jms", "url"],
] as const;

export function namesOf(options: Options): string[] {
  return Object.entries(options).flatMap(([name, { aliases = [] }]) => [name, ...aliases]);
}

/** Those of the names that are set below the prefix, as `useSsl` or as `use-ssl`. */
export function propertiesBelow(site: Site, prefix: string, names: readonly string[]): Written {
  return names.flatMap((name) => {
    const dashed = name.replaceAll(/(?<=[a-z])(?=[A-Z])/g, "-").toLowerCase();
    const value = site.property(`${prefix}.${name}`) ?? site.property(`${prefix}.${dashed}`);
    return value === undefined ? [] : [[name, site.fill(value)] as const];
  });
}

export function refuseProperties(site: Site, prefix: string, names: readonly string[]): void {
  const [name] = propertiesBelow(site, prefix, names)[0] ?? [];
  if (name === undefined) return;
  throw new Problem("OPTION_UNSUPPORTED", {
    message: `The property ${prefix}.${name} is not read.`,
    hint: `Remove it, and write ${name} in the endpoint's URI.`,
  });
}

function qpidProperties(site: Site): Written {
  return QPID_FACTORIES.flatMap(([prefix, url]) =>
    propertiesBelow(site, prefix, [url, "username", "password"]).map(([name, value]): Written[number] =>
      name === url ? ["brokerURL", asAmqp1(value)] : [name, value],
    ),
  );
}

/** The settings of an `amqp:` that is no bean's id. */
export function amqpProperties(site: Site): Written {
  refuseProperties(site, AMQP, ["connectionFactory", "configuration"]);
  const own = Object.fromEntries(propertiesBelow(site, AMQP, [...OF_ADDRESS, ...namesOf(OPTIONS)]));
  const settings = Object.entries(amqpAddress(own)).map(([name, value]): Written[number] => [
    name,
    name === "brokerURL" ? asAmqp1(String(value)) : String(value),
  ]);
  const written = [...qpidProperties(site), ...settings];
  readOptions(OPTIONS, written, { subject: AMQP });
  return written;
}
