import type { XmlElement } from "caravanserai/internal";
import type { Exchange, Step } from "caravanserai/routes";
import { Outage } from "caravanserai/values";
import { parseDocument } from "caravanserai/xml";
import { answer } from "../flow/flow.ts";
import { compileOptional, step } from "../flow/steps.ts";
import { inlineXml } from "../message/inline.ts";
import { axis2, CALL, isResponse } from "../message/state.ts";
import { attributesOf, childrenOf, invalid, single } from "../read/elements.ts";
import { keyed, type Keyed } from "../read/keyed.ts";
import type { Reading } from "../read/reading.ts";
import { optionalText, requiredText } from "../read/values.ts";
import { readBranch } from "./sequences.ts";
import { readPolicy, type Policy } from "./throttle-policy.ts";

/** When a place among the requests under way will be free is not known. */
const BUSY_WAIT_MS = 1000;

function policyOf(element: XmlElement, reading: Reading): Keyed<Policy> {
  const { key } = attributesOf(element, { key: optionalText });
  if (key !== undefined)
    return keyed(key, element, reading, ({ text }) =>
      readPolicy(parseDocument(text.trim(), key).elements[0]!, element),
    );
  const [inline, second] = inlineXml(element);
  if (!inline || second) throw invalid(element, '<policy> needs "key", or one WS-Policy inside it.');
  return {
    check: () => readPolicy(inline, element),
    open() {
      const policy = readPolicy(inline, element);
      return () => policy;
    },
  };
}

/** Synapse would drop the message, and its caller would take the 202 for success. */
function turnAway(x: Exchange, id: string, waitMs: number): void {
  if (!CALL.get(x))
    throw new Outage(`The throttle ${id}`, "too many messages are under way", undefined, { trouble: "is full" });
  x.body = null;
  x.headers.clear();
  axis2.clear(x);
  axis2.set(x, "HTTP_SC", waitMs === Infinity ? 403 : 429);
  if (waitMs !== Infinity) x.headers.set("Retry-After", String(Math.ceil(waitMs / 1000)));
  answer(x, true);
  x.stop();
}

export function throttle(element: XmlElement, reading: Reading): Step {
  const written = attributesOf(element, {
    id: requiredText("Its name."),
    onAccept: optionalText,
    onReject: optionalText,
  });
  const { id } = written;
  const children = childrenOf(element, "policy", "onAccept", "onReject");
  const holder = single(children.policy);
  const stated = holder && policyOf(holder, reading);
  const onAccept = readBranch(element, written.onAccept, children.onAccept, reading);
  const onReject = readBranch(element, written.onReject, children.onReject, reading);
  return step(element, id, {
    steps: [onAccept, onReject],
    prepare(site) {
      if (stated) site.requireOneProcess(`The throttle ${id}`, "each would count for itself.");
      stated?.check();
    },
    async create(site) {
      const accept = await compileOptional(site, onAccept);
      const reject = await compileOptional(site, onReject);
      const policyFor = stated?.open();
      let underWay = 0;
      const enter = (x: Exchange, policy: Policy): number => {
        const waitMs =
          underWay >= policy.mostAtOnce ? BUSY_WAIT_MS : policy.waitFor(CALL.get(x)?.request.socket.remoteAddress);
        if (waitMs > 0) return waitMs;
        underWay++;
        x.unit.afterwards(() => underWay--);
        return 0;
      };
      return (x) => {
        // A request's place is freed when its flow ends, so the throttle that a reply passes has nothing to do.
        if (isResponse(x)) return undefined;
        const waitMs = policyFor ? enter(x, policyFor(x)) : 0;
        if (waitMs === 0) return accept?.(x);
        return reject ? reject(x) : turnAway(x, id, waitMs);
      };
    },
  });
}
