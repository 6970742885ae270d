import type { Value } from "caravanserai/messages";

export type Table = ReadonlyMap<string, Value>;

export interface FieldTypes {
  bit: boolean;
  octet: number;
  short: number;
  long: number;
  longlong: number;
  shortstr: string;
  longstr: Buffer;
  table: Table;
}

export type FieldType = keyof FieldTypes;

const tune = { channelMax: "short", frameMax: "long", heartbeat: "short" } as const;
const close = { code: "short", text: "shortstr", classId: "short", methodId: "short" } as const;
const link = {
  reserved: "short",
  destination: "shortstr",
  exchange: "shortstr",
  key: "shortstr",
  noWait: "bit",
  arguments: "table",
} as const;
const origin = { exchange: "shortstr", key: "shortstr" } as const;

/** Class, method and fields of AMQP 0-9-1 with RabbitMQ's extensions, and Qpid's `exchange.bound`. */
export const METHODS = {
  "connection.start": [
    10,
    10,
    { major: "octet", minor: "octet", properties: "table", mechanisms: "longstr", locales: "longstr" },
  ],
  "connection.start-ok": [
    10,
    11,
    { properties: "table", mechanism: "shortstr", response: "longstr", locale: "shortstr" },
  ],
  "connection.tune": [10, 30, tune],
  "connection.tune-ok": [10, 31, tune],
  "connection.open": [10, 40, { virtualHost: "shortstr", reserved: "shortstr", insist: "bit" }],
  "connection.open-ok": [10, 41, { reserved: "shortstr" }],
  "connection.close": [10, 50, close],
  "connection.close-ok": [10, 51, {}],
  "connection.blocked": [10, 60, { reason: "shortstr" }],
  "connection.unblocked": [10, 61, {}],
  "channel.open": [20, 10, { reserved: "shortstr" }],
  "channel.open-ok": [20, 11, { reserved: "longstr" }],
  "channel.flow": [20, 20, { active: "bit" }],
  "channel.flow-ok": [20, 21, { active: "bit" }],
  "channel.close": [20, 40, close],
  "channel.close-ok": [20, 41, {}],
  "exchange.declare": [
    40,
    10,
    {
      reserved: "short",
      exchange: "shortstr",
      type: "shortstr",
      passive: "bit",
      durable: "bit",
      autoDelete: "bit",
      internal: "bit",
      noWait: "bit",
      arguments: "table",
    },
  ],
  "exchange.declare-ok": [40, 11, {}],
  "exchange.delete": [40, 20, { reserved: "short", exchange: "shortstr", ifUnused: "bit", noWait: "bit" }],
  "exchange.delete-ok": [40, 21, {}],
  "exchange.bound": [40, 22, { ...origin, queue: "shortstr" }],
  "exchange.bound-ok": [40, 23, { code: "short", text: "shortstr" }],
  "exchange.bind": [40, 30, link],
  "exchange.bind-ok": [40, 31, {}],
  "exchange.unbind": [40, 40, link],
  "exchange.unbind-ok": [40, 51, {}],
  "queue.declare": [
    50,
    10,
    {
      reserved: "short",
      queue: "shortstr",
      passive: "bit",
      durable: "bit",
      exclusive: "bit",
      autoDelete: "bit",
      noWait: "bit",
      arguments: "table",
    },
  ],
  "queue.declare-ok": [50, 11, { queue: "shortstr", messages: "long", consumers: "long" }],
  "queue.bind": [50, 20, link],
  "queue.bind-ok": [50, 21, {}],
  "queue.purge": [50, 30, { reserved: "short", queue: "shortstr", noWait: "bit" }],
  "queue.purge-ok": [50, 31, { messages: "long" }],
  "queue.delete": [50, 40, { reserved: "short", queue: "shortstr", ifUnused: "bit", ifEmpty: "bit", noWait: "bit" }],
  "queue.delete-ok": [50, 41, { messages: "long" }],
  "queue.unbind": [50, 50, { reserved: "short", destination: "shortstr", ...origin, arguments: "table" }],
  "queue.unbind-ok": [50, 51, {}],
  "basic.qos": [60, 10, { size: "long", count: "short", global: "bit" }],
  "basic.qos-ok": [60, 11, {}],
  "basic.consume": [
    60,
    20,
    {
      reserved: "short",
      queue: "shortstr",
      consumer: "shortstr",
      noLocal: "bit",
      noAck: "bit",
      exclusive: "bit",
      noWait: "bit",
      arguments: "table",
    },
  ],
  "basic.consume-ok": [60, 21, { consumer: "shortstr" }],
  "basic.cancel": [60, 30, { consumer: "shortstr", noWait: "bit" }],
  "basic.cancel-ok": [60, 31, { consumer: "shortstr" }],
  "basic.publish": [60, 40, { reserved: "short", ...origin, mandatory: "bit", immediate: "bit" }],
  "basic.return": [60, 50, { code: "short", text: "shortstr", ...origin }],
  "basic.deliver": [60, 60, { consumer: "shortstr", tag: "longlong", redelivered: "bit", ...origin }],
  "basic.get": [60, 70, { reserved: "short", queue: "shortstr", noAck: "bit" }],
  "basic.get-ok": [60, 71, { tag: "longlong", redelivered: "bit", ...origin, messages: "long" }],
  "basic.get-empty": [60, 72, { reserved: "shortstr" }],
  "basic.ack": [60, 80, { tag: "longlong", multiple: "bit" }],
  "basic.reject": [60, 90, { tag: "longlong", requeue: "bit" }],
  "basic.recover-async": [60, 100, { requeue: "bit" }],
  "basic.recover": [60, 110, { requeue: "bit" }],
  "basic.recover-ok": [60, 111, {}],
  "basic.nack": [60, 120, { tag: "longlong", multiple: "bit", requeue: "bit" }],
  "confirm.select": [85, 10, { noWait: "bit" }],
  "confirm.select-ok": [85, 11, {}],
  "tx.select": [90, 10, {}],
  "tx.select-ok": [90, 11, {}],
  "tx.commit": [90, 20, {}],
  "tx.commit-ok": [90, 21, {}],
  "tx.rollback": [90, 30, {}],
  "tx.rollback-ok": [90, 31, {}],
} as const satisfies Record<string, readonly [number, number, Record<string, FieldType>]>;

/** A content header's properties, in the order of their flags. */
export const PROPERTIES = {
  contentType: "shortstr",
  contentEncoding: "shortstr",
  headers: "table",
  deliveryMode: "octet",
  priority: "octet",
  correlationId: "shortstr",
  replyTo: "shortstr",
  expiration: "shortstr",
  messageId: "shortstr",
  timestamp: "longlong",
  type: "shortstr",
  userId: "shortstr",
  appId: "shortstr",
  clusterId: "shortstr",
} as const satisfies Record<string, FieldType>;

type Typed<Layout> = { -readonly [Field in keyof Layout]: FieldTypes[Layout[Field] & FieldType] };

export type MethodName = keyof typeof METHODS;
export type Fields<Name extends MethodName> = Typed<(typeof METHODS)[Name][2]>;
export type Method = { [Name in MethodName]: { readonly name: Name } & Fields<Name> }[MethodName];
export type Properties = Partial<Typed<typeof PROPERTIES>>;
