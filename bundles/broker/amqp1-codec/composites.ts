import { invalidFrame } from "caravanserai/amqp-codec";
import { described, types, type Typed } from "./types.ts";

interface FieldTypes {
  boolean: boolean;
  ubyte: number;
  ushort: number;
  uint: number;
  ulong: number;
  timestamp: number;
  string: string;
  symbol: string;
  symbols: readonly string[];
  binary: Buffer;
  any: Typed;
}

type FieldType = keyof FieldTypes;

const capabilities = { offered: "symbols", desired: "symbols", properties: "any" } as const;
const terminus = {
  address: "string",
  durable: "uint",
  expiryPolicy: "symbol",
  timeout: "uint",
  dynamic: "boolean",
  nodeProperties: "any",
} as const;

/** The described lists of AMQP 1.0: descriptor and fields. */
const COMPOSITES = {
  open: [
    0x10,
    {
      containerId: "string",
      hostname: "string",
      maxFrameSize: "uint",
      channelMax: "ushort",
      idleTimeOut: "uint",
      outgoingLocales: "symbols",
      incomingLocales: "symbols",
      ...capabilities,
    },
  ],
  begin: [
    0x11,
    {
      remoteChannel: "ushort",
      nextOutgoingId: "uint",
      incomingWindow: "uint",
      outgoingWindow: "uint",
      handleMax: "uint",
      ...capabilities,
    },
  ],
  attach: [
    0x12,
    {
      name: "string",
      handle: "uint",
      receiver: "boolean",
      senderSettleMode: "ubyte",
      receiverSettleMode: "ubyte",
      source: "any",
      target: "any",
      unsettled: "any",
      incompleteUnsettled: "boolean",
      initialDeliveryCount: "uint",
      maxMessageSize: "ulong",
      ...capabilities,
    },
  ],
  flow: [
    0x13,
    {
      nextIncomingId: "uint",
      incomingWindow: "uint",
      nextOutgoingId: "uint",
      outgoingWindow: "uint",
      handle: "uint",
      deliveryCount: "uint",
      credit: "uint",
      available: "uint",
      drain: "boolean",
      echo: "boolean",
    },
  ],
  transfer: [
    0x14,
    {
      handle: "uint",
      deliveryId: "uint",
      tag: "binary",
      format: "uint",
      settled: "boolean",
      more: "boolean",
      receiverSettleMode: "ubyte",
      state: "any",
      resume: "boolean",
      aborted: "boolean",
    },
  ],
  disposition: [0x15, { receiver: "boolean", first: "uint", last: "uint", settled: "boolean", state: "any" }],
  detach: [0x16, { handle: "uint", closed: "boolean", error: "any" }],
  end: [0x17, { error: "any" }],
  close: [0x18, { error: "any" }],
  error: [0x1d, { condition: "symbol", description: "string" }],
  received: [0x23, {}],
  accepted: [0x24, {}],
  rejected: [0x25, { error: "any" }],
  released: [0x26, {}],
  modified: [0x27, { failed: "boolean", undeliverableHere: "boolean" }],
  source: [
    0x28,
    {
      ...terminus,
      distributionMode: "symbol",
      filter: "any",
      defaultOutcome: "any",
      outcomes: "symbols",
      capabilities: "symbols",
    },
  ],
  target: [0x29, { ...terminus, capabilities: "symbols" }],
  coordinator: [0x30, { capabilities: "symbols" }],
  declare: [0x31, {}],
  discharge: [0x32, { txnId: "binary", fail: "boolean" }],
  declared: [0x33, { txnId: "binary" }],
  "transactional-state": [0x34, { txnId: "binary", outcome: "any" }],
  "sasl-mechanisms": [0x40, { mechanisms: "symbols" }],
  "sasl-init": [0x41, { mechanism: "symbol", response: "binary", hostname: "string" }],
  "sasl-outcome": [0x44, { code: "ubyte" }],
  header: [
    0x70,
    { durable: "boolean", priority: "ubyte", ttl: "uint", firstAcquirer: "boolean", deliveryCount: "uint" },
  ],
  properties: [
    0x73,
    {
      messageId: "any",
      userId: "binary",
      to: "string",
      subject: "string",
      replyTo: "string",
      correlationId: "any",
      contentType: "symbol",
      contentEncoding: "symbol",
      expiryTime: "timestamp",
      creationTime: "timestamp",
      groupId: "string",
      groupSequence: "uint",
    },
  ],
} as const satisfies Record<string, readonly [number, Record<string, FieldType>]>;

type Layout<Kind extends CompositeKind> = (typeof COMPOSITES)[Kind][1];

export type CompositeKind = keyof typeof COMPOSITES;
export type Fields<Kind extends CompositeKind> = {
  -readonly [Field in keyof Layout<Kind>]?: FieldTypes[Layout<Kind>[Field] & FieldType];
};
export type Composite = { [Kind in CompositeKind]: { readonly kind: Kind } & Fields<Kind> }[CompositeKind];

const SYM8 = 0xa3;
const LAYOUTS = new Map<unknown, { kind: string; code: number; fields: [string, FieldType][] }>();
for (const [kind, [code, fields]] of Object.entries(COMPOSITES)) {
  const layout = { kind, code, fields: Object.entries<FieldType>(fields) };
  LAYOUTS.set(kind, layout).set(code, layout).set(`amqp:${kind}:list`, layout);
}

function readField(type: FieldType, item: Typed): unknown {
  const { value } = item;
  switch (type) {
    case "any":
      return item;
    case "boolean":
      return typeof value === "object" ? undefined : Boolean(value);
    case "string":
    case "symbol":
      return typeof value === "string" ? value : undefined;
    case "symbols":
      return (Array.isArray(value) ? (value as Typed[]) : [item]).map((symbol) => String(symbol.value));
    case "binary":
      return Buffer.isBuffer(value) ? value : undefined;
    case "ulong":
    case "timestamp":
      if (Buffer.isBuffer(value)) return Number.MAX_SAFE_INTEGER;
      return Number.isInteger(value) ? value : undefined;
    default:
      return typeof value === "number" && value >>> 0 === value ? value : undefined;
  }
}

/** Nothing for a value of another descriptor. */
export function readComposite(typed: Typed | undefined): Composite | undefined {
  const layout = LAYOUTS.get(typed?.descriptor?.value);
  const items = typed?.value;
  if (!layout || !Array.isArray(items)) return undefined;
  const composite: Record<string, unknown> = { kind: layout.kind };
  for (let index = 0; index < Math.min(items.length, layout.fields.length); index++) {
    const item = items[index] as Typed;
    const [name, type] = layout.fields[index]!;
    if (item.value === null) continue;
    composite[name] = readField(type, item);
    if (composite[name] === undefined) {
      throw invalidFrame(`The field ${name} of ${layout.kind} must be a ${type}, not ${item.type.name}.`);
    }
  }
  return composite as Composite;
}

export function readAs<Kind extends CompositeKind>(kind: Kind, typed: Typed | undefined): Fields<Kind> | undefined {
  const composite = readComposite(typed);
  return composite?.kind === kind ? (composite as Fields<Kind>) : undefined;
}

export function typedComposite<Kind extends CompositeKind>(kind: Kind, values: Fields<Kind> = {}): Typed {
  const { code, fields } = LAYOUTS.get(kind)!;
  const items = fields.map(([name, type]) => {
    const value = (values as Record<string, unknown>)[name];
    if (value === undefined || type === "any") return value;
    return type === "symbols" ? types.wrap_array(value as string[], SYM8) : types[`wrap_${type}`](value);
  });
  items.length = items.findLastIndex((item) => item !== undefined) + 1;
  return described(code, types.List32(items));
}

export function required<T>(value: T | undefined, name: string): T {
  if (value === undefined) throw invalidFrame(`A frame lacks its ${name}.`);
  return value;
}
