import type { BuiltInStepKind } from "caravanserai/routes";

/** What a step may hold besides attributes. Readers of XML and YAML go by this; the engine checks the attributes. */
export interface StepShape {
  /** It has one unnamed expression. */
  readonly expression?: "required" | "optional";
  /** Child elements that wrap a named expression. */
  readonly expressions?: readonly string[];
  readonly steps?: boolean;
  /** Child elements that hold only attributes. */
  readonly parts?: readonly string[];
  /** `exception` children; a failover balancer's go on the step too. */
  readonly exceptions?: boolean;
  readonly dataFormat?: boolean;
  /** The option that YAML's short form (`to: "direct:a"`) sets. */
  readonly shorthand?: string;
}

const VALUE = { expression: "required" } as const;
const BLOCK = { steps: true } as const;
const GUARDED = { steps: true, expressions: ["onWhen"] } as const;
const SEND = { shorthand: "uri" } as const;
const BALANCERS = ["roundRobin", "random", "weighted", "sticky", "failover", "topic", "custom"];

/** A sticky balancer's `correlationExpression` goes in the step's `expressions`. An intercept's old `when` is its `onWhen`. */
export const STEP_SHAPES: Readonly<Record<BuiltInStepKind, StepShape>> = {
  to: SEND,
  toD: SEND,
  inOnly: SEND,
  inOut: SEND,
  poll: SEND,
  wireTap: { ...SEND, expressions: ["body"], steps: true },
  enrich: { expression: "optional" },
  pollEnrich: { expression: "optional" },
  recipientList: VALUE,
  routingSlip: VALUE,
  dynamicRouter: VALUE,
  choice: BLOCK,
  when: { ...VALUE, ...BLOCK },
  otherwise: BLOCK,
  filter: { ...VALUE, ...BLOCK },
  pipeline: BLOCK,
  step: BLOCK,
  multicast: BLOCK,
  split: { ...VALUE, ...BLOCK },
  loop: { ...VALUE, ...BLOCK },
  aggregate: {
    ...BLOCK,
    expressions: [
      "correlationExpression",
      "completionPredicate",
      "completionSizeExpression",
      "completionTimeoutExpression",
      "completionSize",
      "completionTimeout",
    ],
  },
  loadBalance: {
    ...BLOCK,
    exceptions: true,
    expressions: ["correlationExpression"],
    parts: [...BALANCERS, ...BALANCERS.map((name) => `${name}LoadBalancer`)],
  },
  delay: { ...VALUE, ...BLOCK },
  throttle: { expression: "optional", ...BLOCK, expressions: ["correlationExpression"] },
  threads: BLOCK,
  sample: BLOCK,
  resequence: { ...VALUE, ...BLOCK, parts: ["batchConfig", "streamConfig", "batch-config", "stream-config"] },
  idempotentConsumer: { ...VALUE, ...BLOCK },
  claimCheck: {},
  validate: { expression: "optional" },
  sort: { expression: "optional" },
  script: VALUE,
  setBody: VALUE,
  transform: VALUE,
  convertBodyTo: { shorthand: "type" },
  convertHeaderTo: {},
  convertVariableTo: {},
  setExchangePattern: { shorthand: "pattern" },
  marshal: { dataFormat: true },
  unmarshal: { dataFormat: true },
  setHeader: VALUE,
  setHeaders: BLOCK,
  removeHeader: { shorthand: "name" },
  removeHeaders: { shorthand: "pattern" },
  setProperty: VALUE,
  removeProperty: { shorthand: "name" },
  removeProperties: { shorthand: "pattern" },
  setVariable: VALUE,
  setVariables: BLOCK,
  removeVariable: { shorthand: "name" },
  log: { shorthand: "message" },
  bean: { shorthand: "ref" },
  process: { shorthand: "ref", expression: "optional" },
  stop: {},
  throwException: {},
  rollback: { shorthand: "message" },
  doTry: BLOCK,
  doCatch: { ...GUARDED, exceptions: true, expressions: ["onWhen", "handled"] },
  doFinally: BLOCK,
  transacted: { ...BLOCK, shorthand: "ref" },
  policy: { ...BLOCK, shorthand: "ref" },
  onException: {
    ...BLOCK,
    exceptions: true,
    expressions: ["onWhen", "handled", "continued", "retryWhile"],
    parts: ["redeliveryPolicy"],
  },
  onCompletion: GUARDED,
  intercept: GUARDED,
  interceptFrom: { ...GUARDED, ...SEND },
  interceptSendToEndpoint: { ...GUARDED, ...SEND },
};
