// Between an exchange and a message, under the header names of Camel's two components for RabbitMQ.
import type { Destination, Message } from "caravanserai/activemq-broker";
import { clock } from "caravanserai/internal";
import { exchangeAddress, exchangeOf, type Outgoing, type Topology } from "caravanserai/jms-client";
import type { Exchange } from "caravanserai/routes";
import { isTrue } from "caravanserai/values";
import { Binding } from "../binding.ts";
import type { Settings } from "../options.ts";

/** Each field's headers in Camel 2, in Camel 3, and in spring-rabbitmq. */
const HEADERS = {
  exchange: ["rabbitmq.EXCHANGE_NAME", "CamelRabbitmqExchangeName", "CamelSpringRabbitmqExchangeName"],
  key: ["rabbitmq.ROUTING_KEY", "CamelRabbitmqRoutingKey", "CamelSpringRabbitmqRoutingKey"],
  otherExchange: [
    "rabbitmq.EXCHANGE_OVERRIDE_NAME",
    "CamelRabbitmqExchangeOverrideName",
    "CamelSpringRabbitmqExchangeOverrideName",
  ],
  redelivered: ["rabbitmq.REDELIVERY_TAG", "CamelRabbitmqRedeliveryTag", "CamelSpringRabbitmqRedelivered"],
  contentType: ["rabbitmq.CONTENT_TYPE", "CamelRabbitmqContentType", "CamelSpringRabbitmqContentType"],
  id: ["rabbitmq.MESSAGE_ID", "CamelRabbitmqMessageId", "CamelSpringRabbitmqMessageId"],
  correlationId: ["rabbitmq.CORRELATIONID", "CamelRabbitmqCorrelationId", "CamelSpringRabbitmqCorrelationId"],
  replyTo: ["rabbitmq.REPLY_TO", "CamelRabbitmqReplyTo", "CamelSpringRabbitmqReplyTo"],
  type: ["rabbitmq.TYPE", "CamelRabbitmqType", "CamelSpringRabbitmqType"],
  priority: ["rabbitmq.PRIORITY", "CamelRabbitmqPriority", "CamelSpringRabbitmqPriority"],
  deliveryMode: ["rabbitmq.DELIVERY_MODE", "CamelRabbitmqDeliveryMode", "CamelSpringRabbitmqDeliveryMode"],
  expiration: ["rabbitmq.EXPIRATION", "CamelRabbitmqExpiration", "CamelSpringRabbitmqExpiration"],
  timestamp: ["rabbitmq.TIMESTAMP", "CamelRabbitmqTimestamp", "CamelSpringRabbitmqTimestamp"],
  userId: ["rabbitmq.USERID", "CamelRabbitmqUserId", "CamelSpringRabbitmqUserId"],
  mandatory: ["rabbitmq.MANDATORY", "CamelRabbitmqMandatory"],
} as const;
const OTHER_KEY = "CamelSpringRabbitmqRoutingOverrideKey";
const RECEIVED = "jms";

type Field = keyof typeof HEADERS;

/** Where a producer sends, unless a header says otherwise. */
export interface Target {
  readonly destination: Destination;
  readonly topology: Topology;
  readonly mandatory: boolean;
  readonly ignoresHeaders: boolean;
}

export class RabbitBinding extends Binding {
  readonly #isSpring: boolean;
  readonly #target: Target | undefined;

  constructor(settings: Settings, isSpring: boolean, target?: Target) {
    super(settings);
    this.#isSpring = isSpring;
    this.#target = target;
  }

  override read(
    x: Exchange,
    message: Message,
    delivery?: { readonly count: number; readonly redelivered: boolean },
  ): void {
    super.read(x, message, delivery);
    const fields: Partial<Record<Field, unknown>> = {
      ...(delivery && exchangeOf(message.destination)),
      redelivered: delivery?.redelivered,
      contentType: message.contentType,
      id: message.id || undefined,
      correlationId: message.correlationId,
      replyTo: message.replyTo?.name,
      type: message.type,
      priority: message.priority,
      deliveryMode: message.persistent ? 2 : 1,
      timestamp: message.timestamp > 0 ? new Date(message.timestamp) : undefined,
      userId: message.userId,
    };
    for (const [field, value] of Object.entries(fields))
      if (value !== undefined)
        for (const name of this.#namesOf(field as Field)) x.headers.setFrom(RECEIVED, name, value);
  }

  override write(x: Exchange, destination: Destination): Outgoing {
    const target = destination === this.#target?.destination ? this.#target : undefined;
    const outgoing = super.write(x, target && !target.ignoresHeaders ? this.#steered(x, destination) : destination);
    const { message } = outgoing;
    const own = (field: Field): string | undefined => this.#value(x, field, false);
    message.id = own("id") ?? message.id;
    message.contentType = own("contentType") ?? message.contentType;
    message.correlationId = this.#value(x, "correlationId", true) ?? message.correlationId;
    message.type = this.#value(x, "type", true) ?? message.type;
    message.priority = Number(this.#value(x, "priority", true) ?? message.priority) & 0xff;
    if (own("deliveryMode") !== undefined) message.persistent = !/^(1|NON_PERSISTENT)$/.test(own("deliveryMode")!);
    if (own("expiration") !== undefined) message.expiration = clock.now() + Number(own("expiration"));
    if (own("replyTo") !== undefined) message.replyTo = { kind: "queue", name: own("replyTo")! };
    if (!target) return outgoing;
    return { ...outgoing, topology: target.topology, mandatory: isTrue(own("mandatory") ?? target.mandatory) };
  }

  #namesOf(field: Field): readonly string[] {
    return this.#isSpring ? HEADERS[field].slice(2) : HEADERS[field].slice(0, 2);
  }

  /** What the route has set comes before what a consumer has described. */
  #value({ headers }: Exchange, field: Field, takesReceived: boolean): string | undefined {
    const names = this.#namesOf(field).filter((name) => (headers.get(name) ?? undefined) !== undefined);
    const name = names.find((one) => headers.sourceOf(one) !== RECEIVED) ?? (takesReceived ? names[0] : undefined);
    return name && String(headers.get(name));
  }

  /** As in Camel, `rabbitmq:` passes on the key that a message came with. */
  #steered(x: Exchange, destination: Destination): Destination {
    const { exchange, key } = exchangeOf(destination)!;
    // Only early versions of Camel 2 send to the exchange that this header names.
    const [earlyName] = HEADERS.exchange;
    const isEarly = !this.#isSpring && x.headers.sourceOf(earlyName) !== RECEIVED;
    const early = isEarly ? x.headers.get(earlyName)?.toString() : undefined;
    const otherExchange = this.#value(x, "otherExchange", false) ?? early;
    const otherKey = this.#isSpring ? x.headers.get(OTHER_KEY)?.toString() : this.#value(x, "key", true);
    for (const name of [OTHER_KEY, ...HEADERS.otherExchange]) x.headers.delete(name);
    if (otherExchange === undefined && otherKey === undefined) return destination;
    const chosen = otherExchange ?? exchange;
    return exchangeAddress(this.#isSpring && chosen === "default" ? "" : chosen, otherKey ?? key);
  }
}
