import { startContainer } from "caravanserai/testing";
import { post, startBackEnd } from "./http.ts";
import { freePort } from "./index.ts";

export const SYNAPSE = 'xmlns="http://ws.apache.org/ns/synapse"';
export const SOAP11 = "http://schemas.xmlsoap.org/soap/envelope/";
export const SOAP12 = "http://www.w3.org/2003/05/soap-envelope";
export const ONE_WAY = '<property name="OUT_ONLY" value="true"/>';

export const definitions = (...parts) =>
  `<definitions ${SYNAPSE} xmlns:m="urn:shop">\n${parts.join("\n")}\n</definitions>`;
export const address = (uri, more = "", inside = "") =>
  `<endpoint><address uri="${uri.replaceAll("&", "&amp;")}" ${more}>${inside}</address></endpoint>`;
export const proxy = (name, target, transports = "http", more = "") =>
  `<proxy name="${name}" transports="${transports}"><target>${target}</target>${more}</proxy>`;
export const inSequence = (mediators) => `<inSequence>${mediators}</inSequence>`;
export const envelope = (payload, namespace = SOAP11, header = "") =>
  `<s:Envelope xmlns:s="${namespace}">${header && `<s:Header>${header}</s:Header>`}<s:Body>${payload}</s:Body></s:Envelope>`;

/** A mediator that makes the body text of these expressions' values, joined by bars. */
export function textOf(...expressions) {
  const args = expressions.map((expression) => `<arg expression="${expression}"/>`).join("");
  return `<payloadFactory media-type="text"><format>${expressions.map((_, index) => `$${index + 1}`).join("|")}</format><args>${args}</args></payloadFactory>`;
}

/** A container with the feature `synapse` on a free port, at `box.base`. */
export async function startSynapse({ settings = "", port, etc, ...options } = {}) {
  port ??= await freePort();
  const box = await startContainer({
    features: ["synapse"],
    etc: { "synapse.cfg": `port = ${port}\n${settings}`, ...etc },
    ...options,
  });
  const clear = async () => {
    for (const { name } of box.container.deploy.files()) await box.undeploy(name);
  };
  const logged = () => box.container.log.entries().map(({ message }) => message);
  const queue = (name) =>
    box.container.services
      .get("serai.Broker")
      .admin.destinations()
      .find((each) => each.name === name);
  return Object.assign(box, { port, base: `http://127.0.0.1:${port}`, clear, logged, queue });
}

/** One container for a `describe`, with a new back end for each test. `mediate` deploys the proxy that `send` calls. */
export function useSynapse(options = () => ({})) {
  const synapse = {
    deploy: (...parts) => synapse.box.deploy("synapse.xml", definitions(...parts)),
    mediate: (mediators, ...others) => synapse.deploy(proxy("P", inSequence(mediators)), ...others),
    send: (body, type = body.startsWith("<") ? "application/xml" : "application/json", headers = {}) =>
      post(`${synapse.box.base}/services/P`, type, body, headers),
  };
  before(async () => {
    synapse.box = await startSynapse(await Promise.resolve(options()));
  });
  beforeEach(async () => {
    synapse.backEnd = await startBackEnd();
  });
  afterEach(() => synapse.box.clear().finally(synapse.backEnd.stop));
  after(() => synapse.box.stop());
  return synapse;
}
