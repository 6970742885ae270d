import { isQueue, type ConsumerOptions, type Destination, type SubscriptionName } from "caravanserai/activemq-broker";
import {
  addressOf,
  described,
  destinationOf,
  entriesOf,
  kindOf,
  NO_LOCAL,
  readAs,
  refusal,
  required,
  SELECTOR,
  symbolMap,
  types,
  type Fields,
  type Typed,
} from "caravanserai/amqp1-codec";
import type { Client } from "./client.ts";

export interface Source {
  /** For the answering attach. It names only the filters that are applied. */
  readonly fields: Fields<"source">;
  readonly options: ConsumerOptions & { readonly destination: Destination };
}

function subscriptionName(
  { connection, containerId }: Client,
  link: string,
  capabilities: readonly string[],
  durable: boolean,
): SubscriptionName {
  if (capabilities.includes("shared")) {
    const name = link.split("|")[0]!;
    return { name: capabilities.includes("global") ? name : `${containerId}.${name}`, durable, shared: true };
  }
  if (connection.clientId !== undefined) return { name: link, durable };
  throw refusal(
    "resource-locked",
    `A durable subscription needs a container id of its own, and another connection has "${containerId}".`,
  );
}

/** An attach without a source asks for the durable subscription of the link's name, mostly in order to delete it. */
function storedSource(client: Client, { name = "", desired = [] }: Fields<"attach">): Source {
  for (const capabilities of [desired, [...desired, "shared"]]) {
    const subscription = subscriptionName(client, name, capabilities, true);
    const clientId = subscription.shared ? undefined : client.containerId;
    const filter = client.broker.admin
      .subscriptions()
      .find((one) => one.durable && one.name === subscription.name && one.clientId === clientId)?.filters[0];
    if (!filter) continue;
    const selector = filter.selector ? described(SELECTOR, types.wrap_string(filter.selector)) : undefined;
    const fields = {
      address: addressOf(filter.destination),
      durable: 2,
      expiryPolicy: "never",
      capabilities: ["topic"],
      filter: symbolMap({ "jms-selector": selector }),
    };
    return { fields, options: { ...filter, subscription } };
  }
  throw refusal("not-found", `There is no durable subscription "${name}".`);
}

export function readSource(client: Client, attach: Fields<"attach">): Source {
  const source = readAs("source", attach.source);
  if (!source) return storedSource(client, attach);
  const { capabilities = [], dynamic } = source;
  if (!dynamic && !source.address) throw refusal("invalid-field", "A source needs an address, or to be dynamic.");
  const filters = entriesOf(source.filter);
  const find = (code: number, symbol: string): [Typed, Typed] | undefined =>
    filters.find(([, { descriptor }]) => descriptor?.value === code || descriptor?.value === symbol);
  const selector = find(SELECTOR, "apache.org:selector-filter:string");
  const noLocal = find(NO_LOCAL, "apache.org:no-local-filter:list");
  const kind = kindOf(capabilities);
  const destination = dynamic
    ? client.connection.createTemporary(kind.endsWith("topic") ? "temp-topic" : "temp-queue")
    : destinationOf(source.address!, kind);
  const durable = (source.durable ?? 0) > 0;
  const named = !isQueue(destination) && !dynamic && (durable || capabilities.includes("shared"));
  const subscription = named
    ? subscriptionName(client, required(attach.name, "name"), capabilities, durable)
    : undefined;
  return {
    fields: {
      ...source,
      address: dynamic ? addressOf(destination) : source.address,
      filter: source.filter && types.Map32([...(selector ?? []), ...(noLocal ?? [])]),
    },
    options: {
      destination,
      subscription,
      selector: selector && (String(selector[1].value) || undefined),
      noLocal: noLocal !== undefined,
    },
  };
}
