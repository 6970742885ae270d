// The route engine, and the interfaces by which other bundles extend it.
export * from "./placeholders.ts";
export * from "./prepare.ts";
export * from "./spi/admin.ts";
export * from "./spi/component.ts";
export * from "./spi/computed.ts";
export * from "./spi/extensions.ts";
export type * from "./spi/front-end.ts";
export * from "./spi/headers.ts";
export * from "./spi/java-view.ts";
export * from "./spi/options.ts";
export * from "./spi/outbox.ts";
export * from "./spi/problems.ts";
export * from "./spi/producers.ts";
export * from "./spi/shared.ts";
export * from "./spi/shared-inputs.ts";
export type * from "./spi/site.ts";
export * from "./spi/standard-schema.ts";
export * from "./spi/step.ts";
export * from "./spi/templates.ts";
export * from "./spi/surroundings.ts";
export * from "./spi/tracing.ts";
export * from "./activator.ts";
export { encodeOption, LITERAL_NEXT, markValue, optionsIn, protectValues, withoutMarks } from "./uri-values.ts";
export { BUILT_IN_STEPS } from "./patterns/index.ts";
// What the built-in steps are written with.
export { catchesClass } from "./errors/matching.ts";
export { detach, detachedCopy, DURABLE } from "./patterns/detach.ts";
export { templatedSender } from "./patterns/send-options.ts";
export { FanOut } from "./patterns/fan-out.ts";
export { FAN_OUT_OPTIONS, fanOutSettings } from "./patterns/fan-out-options.ts";
export type { DetachedWork } from "./runtime/detached.ts";
export { inNewTransaction, inTransaction, outsideTransaction } from "./runtime/propagation.ts";
export { readProperty, readVariable, writeVariable } from "./runtime/variables.ts";
export { claimState, expressionIdentity, stateName } from "./state/placement.ts";
export { captureMessage, decodeMessage, encodeMessage } from "./state/stored-message.ts";
export { beanProcessor, beanStep, methodNames, setBody } from "./beans/invoke.ts";
export { STRATEGY_OPTIONS, strategyOf, type Strategy } from "./beans/strategies.ts";
export { admit, holdFor, runDetached } from "./runtime/admission.ts";
export { Circuit, type CircuitRules } from "./patterns/circuit.ts";
export { DIALECTS as BREAKER_DIALECTS } from "./breaker/dialects.ts";
export { needRateLimit, type RateLimit } from "./runtime/rate-limits.ts";
export { Semaphore } from "./patterns/semaphore.ts";
export type { RouteExchange } from "./runtime/exchange.ts";
export { after, andThen, repeat, type Wait } from "./runtime/flow.ts";
export { attempt, type Action, type Flow } from "./runtime/step-node.ts";
export { replyAtCommit } from "./runtime/admission.ts";
export type { RouteTransaction } from "./runtime/transaction.ts";
export { beginTransaction, openTransaction } from "./runtime/propagation.ts";
export { builtInClass } from "./beans/built-in-classes.ts";
export type { AggregationRepository, StoredInput } from "./state/aggregations.ts";
export type { IdempotentRepository } from "./state/keys.ts";
export { currentExchange } from "./runtime/current-exchange.ts";
export { awaitClaim, claimStored, engineState, holdStored, stepState, type StepState } from "./state/store.ts";
export { EXCHANGE_CONSTANTS } from "./exchange-constants.ts";
export { typeScriptFor } from "./languages/java-languages.ts";
export { SYSTEM_PROPERTIES } from "./simple/functions.ts";
export { javaMethod } from "./simple/java-methods.ts";
export { memberReader, NO_MEMBER } from "./simple/navigation.ts";
// The kit for sources.
export { parkCopy, type ParkedCopy } from "./sources/parked-copies.ts";
export { PolledMessages, type PolledMessage, type PolledOptions } from "./sources/polled-messages.ts";
export { pollingSource, type Delivery, type PollingOptions, type Round } from "./sources/polling.ts";
export { fetchingSource, type Fetch, type ListedMessage } from "./sources/fetching.ts";
export { doublingRetry, POLL_OPTIONS, pollSchedule, RETRY_OPTIONS } from "./sources/poll-options.ts";
export { intervalSchedule, type Schedule } from "./sources/schedule.ts";
export { Ticker } from "./sources/ticker.ts";
export {
  Batch,
  COLUMN_NAMES,
  Outage,
  bodyName,
  classesOf,
  dateFormatter,
  decodeText,
  doubleText,
  fileBody,
  fromStorable,
  isAsyncIterable,
  isBatch,
  isByteStream,
  isInstance,
  isLazyBody,
  isOutage,
  permanent,
  isTrue,
  isValidationError,
  javaError,
  javaRegExp,
  keepStream,
  malformed,
  materialize,
  simpleName,
  sourceOption,
  sourceReader,
  statedCharset,
  textChunks,
  toBytes,
  toStorable,
  toText,
  type FieldError,
  type JavaError,
  type LazyBody,
  type ValidationError,
  validationError,
  unbatched,
} from "caravanserai/values";
