import { startContainer } from "caravanserai/testing";
import { call } from "./http.ts";
import { freePort } from "./index.ts";

export const PASSWORD = "a long password";
const ACCOUNTS = { ada: "admin", omar: "operator", vera: "viewer", shop: "shop" };

/**
 * The files of `etc/` for a console on this port, with an account for each role and a broker that gives up on a message
 * at once.
 */
export function consoleEtc(port, settings = "") {
  return {
    "webconsole.cfg": `host = 127.0.0.1\nport = ${port}\n${settings}`,
    "users.cfg": Object.entries(ACCOUNTS)
      .map(([name, role]) => `user.${name}.password = ${PASSWORD}\nuser.${name}.roles = ${role}\n`)
      .join(""),
    "activemq-broker.xml": `<broker xmlns="http://activemq.apache.org/schema/core"><plugins><redeliveryPlugin><redeliveryPolicyMap><redeliveryPolicyMap>
      <defaultEntry><redeliveryPolicy maximumRedeliveries="0"/></defaultEntry></redeliveryPolicyMap></redeliveryPolicyMap></redeliveryPlugin></plugins></broker>`,
  };
}

export async function startConsole({ settings, tls, ...options } = {}) {
  const port = await freePort();
  const box = await startContainer({
    features: ["camel-core", "activemq-broker", "webconsole"],
    etc: consoleEtc(port, settings),
    ...options,
  });
  const url = `${tls ? "https" : "http"}://127.0.0.1:${port}/`;
  const api = async (name, fields, headers = {}) => {
    const reply = await call(`${url}api/${name}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", ...headers },
      body: JSON.stringify(fields),
      ...tls,
    });
    return { ...reply, ...(reply.headers["content-type"] === "application/json" && JSON.parse(reply.text)) };
  };
  const signIn = async (fields) => {
    const headers = {
      Authorization: `Bearer ${(await api("sign-in", typeof fields === "string" ? { name: fields, password: PASSWORD } : fields)).result}`,
    };
    return {
      headers,
      api: (name, more = {}) => api(name, more, headers),
      invoke: (...words) => api("invoke", { words }, headers),
    };
  };
  return Object.assign(box, { port, url, api, signIn });
}
