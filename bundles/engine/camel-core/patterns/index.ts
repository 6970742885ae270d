import type { StepKind } from "../spi/step.ts";
import { onException } from "../errors/compile.ts";
import { SAGA_CLAUSES } from "../saga/steps.ts";
import { aggregate } from "./aggregate.ts";
import { bean, processStep } from "./bean.ts";
import { choose, otherwise, when } from "./choice.ts";
import { circuitBreaker, onFallback } from "./circuit-breaker.ts";
import { businessKey } from "./business-key.ts";
import { claimCheck } from "./claim-check.ts";
import { convertBodyTo } from "./convert.ts";
import { delay } from "./delay.ts";
import { doCatch, doFinally, doTry } from "./do-try.ts";
import { enrich, poll, pollEnrich } from "./enrich.ts";
import { setExchangePattern } from "./exchange-pattern.ts";
import { filter } from "./filter.ts";
import { idempotentConsumer } from "./idempotent.ts";
import { intercept, interceptFrom, interceptSendToEndpoint } from "./intercept.ts";
import { loadBalance } from "./load-balance.ts";
import { logStep } from "./log.ts";
import { loop } from "./loop.ts";
import { marshal, unmarshal } from "./marshal.ts";
import { multicast } from "./multicast.ts";
import { NAMED_VALUE_STEPS } from "./named-values.ts";
import { onCompletion } from "./on-completion.ts";
import { namedStep, pipeline, stop } from "./pipeline.ts";
import { rateLimit } from "./rate-limit.ts";
import { recipientList } from "./recipient-list.ts";
import { resequence } from "./resequence.ts";
import { dynamicRouter, routingSlip } from "./routing-slip.ts";
import { saga } from "./saga.ts";
import { sample } from "./sample.ts";
import { bodySetter, script } from "./set-body.ts";
import { sort } from "./sort.ts";
import { split } from "./split.ts";
import { threads } from "./threads.ts";
import { throttle } from "./throttle.ts";
import { rollback, throwException } from "./throw-exception.ts";
import { inOnly, inOut, to, toD } from "./to.ts";
import { policy, transacted } from "./transacted.ts";
import { validate } from "./validate.ts";
import { wireTap } from "./wire-tap.ts";

export const BUILT_IN_STEPS: readonly StepKind[] = [
  to,
  inOnly,
  inOut,
  toD,
  wireTap,
  routingSlip,
  dynamicRouter,
  enrich,
  pollEnrich,
  poll,
  businessKey,
  claimCheck,
  when,
  otherwise,
  choose,
  filter,
  loop,
  pipeline,
  namedStep,
  stop,
  setExchangePattern,
  convertBodyTo,
  bodySetter,
  script,
  marshal,
  unmarshal,
  sort,
  logStep,
  bean,
  processStep,
  doCatch,
  doFinally,
  doTry,
  throwException,
  rollback,
  validate,
  delay,
  throttle,
  rateLimit,
  threads,
  sample,
  split,
  multicast,
  recipientList,
  aggregate,
  idempotentConsumer,
  resequence,
  transacted,
  policy,
  loadBalance,
  circuitBreaker,
  onFallback,
  saga,
  ...SAGA_CLAUSES,
  intercept,
  interceptFrom,
  interceptSendToEndpoint,
  onCompletion,
  onException,
  ...NAMED_VALUE_STEPS,
];
