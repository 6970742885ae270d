// Message processors are the consumers of a store's queue.
import { flag, integer, type Options, type Values } from "caravanserai";
import { isPermanent, messageOf, readOptions, type XmlElement } from "caravanserai/internal";
import { CamelAdmin, isOutage, toText, type Processor } from "caravanserai/camel-core";
import type { Exchange, RouteDefinition, Step } from "caravanserai/routes";
import { DELIVERY } from "../endpoints/delivery.ts";
import { callerOf, reference } from "../flow/calls.ts";
import { flowStep } from "../flow/entry.ts";
import { attempt } from "../flow/flow.ts";
import { compileOptional, engineStep, step } from "../flow/steps.ts";
import { BACK_END_STATUS } from "../message/state.ts";
import { restoreState } from "../message/stored.ts";
import { attribute, attributesOf, childrenOf, unsupported } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalText, requiredText } from "../read/values.ts";
import { parametersOf } from "./proxy.ts";
import { queueUri } from "./stores.ts";

/** Where the failover processor forwards to. */
const TARGET_STORE = "message.target.store.name";

const commonParameters = {
  "max.deliver.attempts": integer({ doc: "", aliases: ["max.delivery.attempts"] }),
  "retry.interval": integer({ doc: "", default: 1000, min: 0, aliases: ["client.retry.interval"] }),
  "is.active": flag({ doc: "", default: true }),
};

const samplerParameters = {
  ...commonParameters,
  sequence: requiredText("The sequence that gets the messages."),
  interval: integer({ doc: "", default: 1000, min: 0, aliases: ["sampling.interval"] }),
  concurrency: integer({ doc: "", default: 1, min: 1, aliases: ["sampling.concurrency"] }),
};

const forwarderParameters = {
  ...commonParameters,
  [TARGET_STORE]: optionalText,
  targetEndpoint: { ...optionalText, aliases: ["target.endpoint"] },
  "max.deliver.drop": { ...optionalText, aliases: ["max.delivery.drop"] },
  "non.retry.status.codes": optionalText,
  "message.processor.reply.sequence": optionalText,
  "message.processor.fault.sequence": optionalText,
  "message.processor.deactivate.sequence": optionalText,
};

interface Consumption {
  readonly settings: Values<typeof commonParameters>;
  readonly steps: readonly Step[];
  /** A message is never given up. */
  readonly endless: boolean;
}

/** An outage is no fault of the message, unless the failure policy has counted the one before against it. */
function faultJudge(): (x: Exchange, error: unknown) => boolean {
  let latest: { readonly id: unknown; readonly count: number } | undefined;
  return ({ headers }, error) => {
    const before = latest;
    const now = { id: headers.get("JMSMessageID"), count: Number(headers.get("JMSXDeliveryCount")) };
    latest = isOutage(error) ? now : undefined;
    return latest === undefined || (before !== undefined && before.id === now.id && before.count < now.count);
  };
}

function forwardStep(
  element: XmlElement,
  settings: Values<typeof forwarderParameters>,
  stopsAfter: number | undefined,
  reading: Reading,
): Step {
  const sequence = (name: string | undefined): Step | undefined =>
    name ? reference("sequence", name, element, reading) : undefined;
  const [kind, target] = settings[TARGET_STORE]
    ? (["messageStore", settings[TARGET_STORE]] as const)
    : (["endpoint", settings.targetEndpoint] as const);
  const endpoint = target === undefined ? undefined : reference(kind, target, element, reading);
  const others = (["reply", "fault", "deactivate"] as const).map((name) =>
    sequence(settings[`message.processor.${name}.sequence`]),
  );
  const accepts = new Set(settings["non.retry.status.codes"]?.split(/[\s,]+/).map(Number));
  return step(element, "forward", {
    steps: [endpoint, ...others],
    async create(site) {
      const callEndpoint = callerOf(site, "endpoint");
      const deliver: Processor =
        (await compileOptional(site, endpoint)) ??
        ((x) => callEndpoint(x, toText(x.properties.get("target.endpoint"))));
      const onReply = await compileOptional(site, others[0]);
      const onFault = await compileOptional(site, others[1]);
      const onDeactivate = await compileOptional(site, others[2]);
      // What becomes of the message is decided by then, so such a sequence's own failure is only told of.
      const aside = async (run: Processor | undefined, x: Exchange): Promise<void> => {
        const copy = x.copy();
        if (run) await attempt(run, copy);
        if (copy.exception !== undefined)
          site.log.warn("A sequence of %s has failed: %s", site.routeId, messageOf(copy.exception));
      };
      const isMessagesFault = faultJudge();
      let failures = 0;
      return async (x) => {
        const sent = x.copy();
        DELIVERY.set(sent, { oneWay: !onReply, bridging: false, needsSuccess: true, accepts });
        await attempt(deliver, sent);
        const error = sent.exception;
        if (error === undefined) {
          failures = 0;
          return onReply && BACK_END_STATUS.get(sent) !== 202 ? aside(onReply, sent) : undefined;
        }
        if (!isMessagesFault(x, error)) throw error;
        x.properties.set("ERROR_MESSAGE", messageOf(error));
        await aside(onFault, x);
        // A message that can never pass is parked at once, and says nothing about the others.
        failures = isPermanent(error) ? 0 : failures + 1;
        if (stopsAfter === undefined || failures < stopsAfter) throw error;
        failures = 0;
        await aside(onDeactivate, x);
        site.log.warn(
          "%s has stopped after %d tries of one message, which stays first in its store. Go on with camel:route-resume %s.",
          site.routeId,
          stopsAfter,
          site.routeId,
        );
        await site.ctx.services
          .get(CamelAdmin)
          ?.control("suspend", { contextId: site.contextId, routeId: site.routeId });
        throw error;
      };
    },
  });
}

function settingsOf<O extends Options>(element: XmlElement, options: O, reading: Reading): Values<O> {
  const parameters = parametersOf(childrenOf(element, "parameter").parameter);
  const targetEndpoint = attribute(element, "targetEndpoint");
  const given = Object.entries(targetEndpoint ? { ...parameters, targetEndpoint } : parameters);
  return readOptions(
    options,
    given.filter(([, value]) => value !== ""),
    { subject: `<${element.name}>`, at: element.at, onUnknown: (name) => reading.unusedParameters(element, [name]) },
  );
}

function readForwarder(element: XmlElement, name: string, reading: Reading): Consumption {
  const settings = settingsOf(element, forwarderParameters, reading);
  const attempts = settings["max.deliver.attempts"] ?? 0;
  const drops = /^(true|enabled)$/i.test(settings["max.deliver.drop"] ?? "");
  const stopsAfter = attempts > 0 && !drops ? attempts : undefined;
  const flow = flowStep(element, name, {
    request: [forwardStep(element, settings, stopsAfter, reading)],
    unguarded: true,
  });
  return { settings, steps: [flow], endless: attempts === -1 || stopsAfter !== undefined };
}

/** A sampler is there to slow messages down. */
function readSampler(element: XmlElement, name: string, reading: Reading): Consumption {
  const settings = settingsOf(element, samplerParameters, reading);
  const pace = engineStep(element, "throttle", {
    expression: { language: "constant", text: String(settings.concurrency) },
    options: { timePeriodMillis: String(settings.interval) },
  });
  const flow = flowStep(element, name, { request: [reference("sequence", settings.sequence, element, reading)] });
  return { settings, steps: settings.interval === 0 ? [flow] : [pace, flow], endless: false };
}

export function readProcessor(element: XmlElement, reading: Reading, id: string): RouteDefinition | undefined {
  const written = attributesOf(element, {
    name: requiredText("Its name."),
    class: requiredText("Its class."),
    messageStore: requiredText("The store to take from."),
    targetEndpoint: optionalText,
  });
  const forwards = written.class.endsWith("ScheduledMessageForwardingProcessor");
  if (!forwards && !written.class.endsWith(".SamplingProcessor"))
    throw unsupported(
      element,
      "There are the forwarding and the sampling processor.",
      `The processor ${written.class}`,
    );
  const { settings, steps, endless } = (forwards ? readForwarder : readSampler)(element, written.name, reading);
  const definition = reading.lookUp("messageStore", written.messageStore, element);
  if (!definition) return undefined;
  const attempts = settings["max.deliver.attempts"] ?? 0;
  const redeliveries = attempts > 0 ? attempts - 1 : undefined;
  const uri = queueUri(definition.element, reading, {
    "redeliveryPolicy.maximumRedeliveries": endless ? -1 : redeliveries,
    "redeliveryPolicy.redeliveryDelay": settings["retry.interval"],
    disableReplyTo: "true",
  });
  return {
    id,
    at: element.at,
    options: settings["is.active"] ? undefined : { autoStartup: "false" },
    from: [{ uri, at: element.at }],
    steps: [step(element, "restore", restoreState), ...steps],
  };
}
