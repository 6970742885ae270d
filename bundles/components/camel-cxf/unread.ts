// CXF's classes have many settings, and few of them act here. No other may pass unseen.
import { Problem } from "caravanserai";
import { isDeclaredBean, type DeclaredBean, type Site } from "caravanserai/camel-core";
import { simpleName } from "caravanserai/values";
import { wssSettings } from "./classes.ts";

const WSS4J_SETTINGS = "action|passwordType|passwordCallback(Class|Ref)|user";
/** By the class's name, the settings that act or whose work is always done. Any other class has none. */
const READ: readonly (readonly [classes: RegExp, settings: RegExp])[] = [
  [/^Logging/, /^(limit|inMemThreshold)$/],
  [/^WSAddressingFeature|^MAP/, /^(addressingRequired|allowDuplicates|usingAddressingAdvisory)$/],
  [/^WSPolicyFeature/, /./],
  [/^SoapBindingConfiguration/, /^version$/],
  [/^WSS4J(Stax)?In/, new RegExp(`^(${WSS4J_SETTINGS})$`)],
  [/^WSS4J(Stax)?Out/, new RegExp(`^(${WSS4J_SETTINGS}|timeToLive|addUTElements|addUsernameToken(Nonce|Created))$`)],
  [/^JAAS/, /^(contextName|realmName|reportFault)$/],
  [/^CrossOrigin/, /^allowOrigins$/],
  [/^Jackson|^Johnzon/, /^mapper$/],
  [/^ObjectMapper/, /^(serializationInclusion|defaultPropertyInclusion)$/],
  [/^JSONProvider/, /^(dropRootElement|supportUnwrapped|ignoreNamespaces|serializeAsArray|arrayKeys)$/],
  [/^JAXBElementProvider/, /^schemaLocations$/],
];
/** Without these, the log would show what they hide. */
const MASKING = /^(sensitive(Element|ProtocolHeader)Names|maskSensitiveHelper)$/;

export function reportUnread(bean: DeclaredBean, site: Site): void {
  const { at } = bean;
  const name = simpleName(bean.className);
  const read = READ.find(([classes]) => classes.test(name))?.[1];
  const written = name.startsWith("WSS4J") ? wssSettings(bean) : bean.properties;
  for (const setting of Object.keys(written).filter((key) => !read?.test(key))) {
    if (MASKING.test(setting))
      throw new Problem("OPTION_UNSUPPORTED", {
        at,
        message: `"${setting}" of ${name} is not supported.`,
        hint: "Remove the logging, and log what may be shown in the route.",
      });
    const message = `"${setting}" of ${name} has no effect here.`;
    site.report(new Problem("NO_EFFECT", { at, severity: "warning", message }));
  }
  const mapper = [bean.properties.mapper, ...bean.arguments].find(isDeclaredBean);
  if (mapper?.className.endsWith(".ObjectMapper")) reportUnread(mapper, site);
}
