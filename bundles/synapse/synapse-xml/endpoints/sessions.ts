// Keeps the requests of one session with the member of a load balancer that began it.
import { choice, integer } from "caravanserai";
import { flowClock, LRUCache, type XmlElement } from "caravanserai/internal";
import type { Processor } from "caravanserai/camel-core";
import type { Exchange, Step } from "caravanserai/routes";
import { headerOf, isSoap } from "caravanserai/soap";
import { toText } from "caravanserai/values";
import { attempt } from "../flow/flow.ts";
import { compile, step } from "../flow/steps.ts";
import { envelopeOf, formatOf } from "../message/envelope.ts";
import { attributesOf, settingsOf } from "../read/elements.ts";

const MOST_SESSIONS = 100_000;
const LONGEST_ID = 256;
/** Any other cookie, such as one for the language, may be the same for every caller. */
const SESSION_COOKIE = /(?:^|[;,]\s*)([^=;,\s]*sess[^=;,\s]*=[^;,\s]+)/gi;

interface Session {
  readonly member: Processor;
  usedAt: number;
}

/** The sessions that a message names. */
type Naming = (x: Exchange) => string[];

const cookiesIn =
  (header: string): Naming =>
  (x) =>
    [x.headers.get(header) ?? []]
      .flat()
      .flatMap((line) => Array.from(toText(line).matchAll(SESSION_COOKIE), ([, cookie]) => cookie!));

function clientId(x: Exchange): string[] {
  const blocks = isSoap(formatOf(x)) ? (headerOf(envelopeOf(x))?.elements ?? []) : [];
  return blocks.filter(({ name }) => name === "ClientID").map(({ text }) => text.trim());
}

/** `balance` makes the balancer, given what to put around each member. */
export function withSessions(element: XmlElement, balance: (around: (member: Step) => Step) => Step): Step {
  const { type } = attributesOf(element, {
    type: choice(["http", "simpleClientSession"], { doc: "What names a session.", required: true }),
  });
  const { sessionTimeout } = settingsOf(element, { sessionTimeout: integer({ doc: "", default: 120_000, min: 1 }) });
  const inRequest = type === "http" ? cookiesIn("Cookie") : clientId;
  const sessions = new LRUCache<string, Session>({ maxSize: MOST_SESSIONS, sizeCalculation: () => 1 });
  const noting = (inner: Step): Step =>
    step(element, "member", {
      steps: [inner],
      async create(site) {
        const send = await compile(site, inner);
        const member: Processor = async (x) => {
          const named = type === "http" ? [] : clientId(x);
          await send(x);
          if (x.exception !== undefined) return;
          for (const id of type === "http" ? cookiesIn("Set-Cookie")(x) : named)
            if (id.length <= LONGEST_ID) sessions.set(id, { member, usedAt: flowClock.monotonic() });
        };
        return member;
      },
    });
  const balancer = balance(noting);
  return step(element, type, {
    steps: [balancer],
    prepare: (site) => site.requireOneProcess("A <session>", "each would know only its own."),
    async create(site) {
      const choose = await compile(site, balancer);
      sessions.clear();
      return async (x) => {
        const now = flowClock.monotonic();
        const id = inRequest(x).find((name) => now - (sessions.get(name)?.usedAt ?? -Infinity) < sessionTimeout);
        if (id === undefined) return choose(x);
        const session = sessions.get(id)!;
        session.usedAt = now;
        await attempt(session.member, x);
        // No other member has the session's state, so this request fails. The next one starts anew.
        if (x.exception !== undefined) sessions.delete(id);
      };
    },
  });
}
