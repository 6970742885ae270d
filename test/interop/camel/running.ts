// Runs cases on Caravanserai as java/Judge.java does on Camel, and brings both results into one form.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { isLazyBody, isPlainObject, toText } from "../../../bundles/libraries/values/index.ts";
import { projectRoot, until } from "../../support/index.ts";
import { routesXml } from "../../support/route-xml.ts";

const CASES_PER_FILE = 24;

export const TOOLS = `export const start = (ctx) => ctx.services.register("tools", {
  shout: (body) => body.toUpperCase(),
  join: (first, second) => first + "+" + second,
  nothing: (body) => undefined,
  isLong: (body) => body.length > 3,
});`;

/** Gives a case's endpoints, folders and routes names of their own, so that all cases can share one context. */
export function isolated({ routes, yaml, send, awaited = {}, files = {}, ...rest }, index) {
  const prefix = `c${index}-`;
  const renamed = JSON.stringify({ routes, yaml, send })
    .replaceAll(/\b(direct|seda|mock|timer):(?=[\w$])|(?<!\{)\b(file):(?=in\b|out\b)/g, `$1$2:${prefix}`)
    .replaceAll(/<route id=\\"/g, `$&${prefix}`);
  const own = JSON.parse(renamed);
  const prefixed = (table, before) =>
    Object.fromEntries(Object.entries(table).map(([name, value]) => [before + name, value]));
  return {
    ...rest,
    ...own,
    prefix,
    files: prefixed(files, prefix),
    awaited: prefixed(awaited, prefix),
    mocks: [...new Set(Array.from(renamed.matchAll(/mock:(c\d+-[\w-]+)/g), ([, name]) => name))],
  };
}

export const forCamel = ({ routes, yaml, send, mocks, awaited }) => ({
  xml: routes && routesXml(routes),
  yaml,
  send,
  mocks,
  awaited,
});

function plain(value) {
  if (value === null || value === undefined) return null;
  if (Array.isArray(value) || value instanceof Set) return Array.from(value, plain);
  if (typeof value.text === "function" && value.headers) return plain(value.body);
  if (isLazyBody(value) || !(value instanceof Map || isPlainObject(value))) return toText(value);
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return Object.fromEntries(entries.map(([key, item]) => [key, plain(item)]));
}

const shown = ({ body, headers }) => ({ body: plain(body), headers: plain(headers) });

async function exercise(box, { prefix, send, mocks, awaited }) {
  const replies = [];
  for (const message of send) {
    const reply = box.request(`direct:${prefix}in`, structuredClone(message));
    replies.push(await reply.then(shown, (error) => ({ failed: String(error) })));
  }
  const arrived = () => Object.entries(awaited).every(([name, count]) => box.mock(name).received.length >= count);
  // What has not arrived by then shows as a difference.
  await until(arrived, "the mocks", 10_000).catch(() => undefined);
  return { replies, mocks: Object.fromEntries(mocks.map((name) => [name, box.mock(name).received.map(shown)])) };
}

/** Many cases share a file. One that is refused is found by halving. */
async function runTogether(box, cases) {
  const [name, text] = cases[0].yaml
    ? ["case.yaml", cases[0].yaml]
    : ["case.xml", routesXml(...cases.map(({ routes }) => routes))];
  const refusal = await box.deploy(name, text).then(
    () => undefined,
    (error) => error,
  );
  const results = [];
  if (!refusal) for (const one of cases) results.push(await exercise(box, one));
  await box.undeploy(name);
  if (!refusal) return results;
  if (cases.length === 1) return [{ refused: refusal.message }];
  const half = cases.length >> 1;
  return [...(await runTogether(box, cases.slice(0, half))), ...(await runTogether(box, cases.slice(half)))];
}

export async function runHere(box, cases) {
  const groups = [];
  for (const one of cases) {
    const last = groups.at(-1);
    if (last && last.length < CASES_PER_FILE && !one.yaml && !last[0].yaml) last.push(one);
    else groups.push([one]);
  }
  const results = [];
  for (const group of groups) results.push(...(await runTogether(box, group)));
  return results;
}

function filesIn(folder) {
  if (!existsSync(folder)) return {};
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [path.slice(folder.length + 1), readFileSync(path, "latin1")]));
}

/**
 * What must agree. Failing every message and refusing the route count alike, and the wording of a failure is free.
 * A case's `varying` headers must be there with any value, and its `unshared` ones are left out.
 */
export function comparable({ refused, replies, mocks }, { prefix, unordered, varying = [], unshared = [] }, folder) {
  const nothingSent = Object.values(mocks ?? {}).every((messages) => messages.length === 0);
  if (refused || (nothingSent && replies.length > 0 && replies.every(({ failed }) => failed))) return "fails";
  const message = ({ failed, body, headers }) => {
    if (failed) return "fails";
    // A header whose value is null reads as one that is absent.
    const present = Object.entries(headers).filter(([name, value]) => value !== null && !unshared.includes(name));
    const entries = present.map(([name, value]) => [name.toLowerCase(), varying.includes(name) ? "varies" : value]);
    return { body, headers: Object.fromEntries(entries) };
  };
  const byBody = (first, second) => JSON.stringify(first.body).localeCompare(JSON.stringify(second.body));
  const received = Object.entries(mocks).map(([name, messages]) => [
    name.slice(prefix.length),
    (unordered ? messages.toSorted(byBody) : messages).map(message),
  ]);
  return {
    replies: replies.map(message),
    mocks: Object.fromEntries(received),
    files: filesIn(join(folder, `${prefix}out`)),
  };
}

/** A test for each case. One that names a row of docs/camel-differences.md must differ; any other must agree. */
export function itAgrees(cases, results) {
  const differences = readFileSync(join(projectRoot, "docs/camel-differences.md"), "utf8");
  for (const [index, one] of cases.entries()) {
    it(one.differs ? `${one.id} (differs: ${one.differs})` : one.id, () => {
      const { camels, ours, folders } = results();
      const camel = comparable(camels[index], one, folders.camel);
      const here = comparable(ours[index], one, folders.here);
      const account = JSON.stringify({
        route: one.routes ?? one.yaml,
        send: one.send,
        camel: camels[index],
        here: ours[index],
      });
      if (one.differs) {
        expect(differences).to.include(`\n| ${one.differs} |`);
        expect(here, account).to.not.eql(camel);
      } else {
        expect(here, account).to.eql(camel);
        // Two refusals agree too, so a case with a slip in it would prove nothing.
        if (one.fails !== undefined) expect(camel === "fails", account).to.equal(one.fails);
      }
    });
  }
}
