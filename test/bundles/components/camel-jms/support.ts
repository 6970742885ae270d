import { until } from "../../../support/index.ts";

/** A TypeScript bundle of these routes. `probe` is an object that the test shares with it. */
export function routes(...definitions) {
  return `import { from, header } from "caravanserai/routes";
    const probe = (globalThis as any).jmsProbe;
    export const routes = [${definitions.join(",\n")}];`;
}

export function newProbe() {
  globalThis.jmsProbe = { gate: gate() };
  return globalThis.jmsProbe;
}

function gate() {
  let resolve;
  const promise = new Promise((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

/** What a mock has received, once that is at least `count` messages. */
export async function received(box, name, count) {
  await until(() => box.mock(name).received.length >= count, `${count} messages at mock:${name}`, 60_000);
  return box.mock(name).received;
}

export async function bodies(box, name, count) {
  return (await received(box, name, count)).map(({ body }) => body);
}

/** Sends one way. The container needs `SENDER` deployed. */
export function send(box, uri, body, headers = {}) {
  return box.request("direct:send", { body, headers, properties: { uri } });
}

export const SENDER = `<routes xmlns="http://camel.apache.org/schema/spring">
  <route><from uri="direct:send"/><setExchangePattern pattern="InOnly"/><toD uri="\${exchangeProperty.uri}"/></route>
  <route><from uri="direct:unused"/><to uri="jms:unused"/></route>
</routes>`;

export const numbers = (count) => Array.from({ length: count }, (_, index) => String(index));
