// A recipient list sends a copy to each of its endpoints. Their replies are parts, which an `aggregate` can join.
import { splitList, type XmlElement } from "caravanserai/internal";
import type { Processor } from "caravanserai/camel-core";
import type { Exchange, Step } from "caravanserai/routes";
import { isOutage } from "caravanserai/values";
import { eachStep, PARTS_AT_ONCE, runEach } from "../flow/each.ts";
import { attempt, isHalted, PENDING_FAILURE, takeOver } from "../flow/flow.ts";
import { JOINED, PART, Split } from "../flow/split.ts";
import { compile, step } from "../flow/steps.ts";
import { separateCredentials } from "../message/credentials.ts";
import { dynamicPart } from "../message/expressions.ts";
import { TO } from "../message/state.ts";
import { attributesOf, childrenOf, invalid, single } from "../read/elements.ts";
import { requiredText } from "../read/values.ts";
import { readMember, toAddressStep } from "./address.ts";
import { DELIVERY } from "./delivery.ts";

const MAX_RECIPIENTS = 1000;

function readAddresses(element: XmlElement): (x: Exchange) => string[] {
  const { value } = attributesOf(element, {
    value: requiredText("Addresses with commas between them, or an {expression}."),
  });
  const computed = dynamicPart(value, element);
  return (x) => {
    const addresses = splitList(String(computed?.value(x) ?? value));
    if (addresses.length > 0 && addresses.length <= MAX_RECIPIENTS) return addresses;
    throw new Error(`A recipient list takes 1 to ${MAX_RECIPIENTS} addresses, and ${value} gives ${addresses.length}.`);
  };
}

/** Each is tried, whatever becomes of the others. The message counts as sent only if all have it. */
async function sendToAll(x: Exchange, recipients: readonly Processor[], each: Processor): Promise<void> {
  const failures: unknown[] = [];
  const run = async (index: number): Promise<void> => {
    const copy = x.copy();
    separateCredentials(copy);
    await attempt(recipients[index]!, copy);
    if (copy.exception !== undefined) failures.push(copy.exception);
  };
  await runEach(each, x, { count: recipients.length, run });
  if (failures.length > 0) throw failures.find(isOutage) ?? failures[0];
}

async function askAll(x: Exchange, recipients: readonly Processor[], each: Processor): Promise<void> {
  const { onReply } = DELIVERY.get(x)!;
  if (!onReply)
    throw new Error("A recipient list has several replies. Use it in a <send>, or in a <call> that names it.");
  const split = new Split(undefined, recipients.length, PART.get(x));
  const work =
    (index: number) =>
    async (part: Exchange): Promise<void> => {
      await recipients[index]!(part);
      if (part.exception !== undefined || isHalted(part)) return;
      await onReply(part);
      if (part.exception !== undefined || isHalted(part) || JOINED.get(part) !== split) return;
      JOINED.set(part, undefined);
      split.result = part.copy();
      PENDING_FAILURE.set(part, undefined);
    };
  await runEach(each, x, { count: recipients.length, run: (index) => split.run(x.copy(), index, work(index)) });
  await split.end();
  PENDING_FAILURE.set(x, undefined);
  if (split.result) takeOver(x, split.result);
  else x.stop();
}

export function readRecipientList(element: XmlElement, read: (member: XmlElement) => Step): Step {
  const { endpoint, member, endpoints } = childrenOf(element, "endpoint", "member", "endpoints");
  const computed = single(endpoints);
  if ([endpoint, member, endpoints].filter((kind) => kind.length > 0).length !== 1)
    throw invalid(element, "<recipientlist> needs <endpoint>s, <member>s or one <endpoints>.");
  const addressesOf = computed && readAddresses(computed);
  const members = computed ? [toAddressStep(computed)] : [...endpoint.map(read), ...member.map(readMember)];
  const fanOut = eachStep(element, PARTS_AT_ONCE);
  return step(element, undefined, {
    steps: [fanOut, ...members],
    async create(site) {
      const each = await compile(site, fanOut);
      const listed: Processor[] = [];
      for (const one of members) listed.push(await compile(site, one));
      const sendingTo =
        (address: string): Processor =>
        (copy) => {
          TO.set(copy, address);
          return listed[0]!(copy);
        };
      return (x) => (DELIVERY.get(x)!.oneWay ? sendToAll : askAll)(x, addressesOf?.(x).map(sendingTo) ?? listed, each);
    },
  });
}
