import { choice, flag, text } from "caravanserai";
import { noEffect, refused, type Omitted } from "caravanserai/camel-core";
import { CLASS } from "../classes.ts";
import { SHARED_OMITTED, SHARED_OPTIONS } from "../options.ts";
import type { Kind, Settings } from "../settings.ts";

const options = {
  dataFormat: choice(["POJO", "PAYLOAD", "RAW", "MESSAGE", "CXF_MESSAGE"], {
    doc: "The body: a list of parameters, the XML inside the SOAP body, the unread envelope, or the checked envelope.",
    default: "POJO",
  }),
  wsdlURL: text({ doc: "The WSDL: a file, or an HTTP address.", aliases: ["wsdlLocation"] }),
  serviceClass: text({
    doc: "The class that declares the service, where no WSDL is named.",
    aliases: ["implementorClass"],
  }),
  serviceName: text({ doc: "The WSDL's service, as `{namespace}name`.", aliases: ["serviceNameAsQName"] }),
  portName: text({
    doc: "The WSDL's port, as `{namespace}name`.",
    aliases: ["endpointName", "portNameAsQName", "endpointNameAsQName"],
  }),
  publishedEndpointUrl: text({ doc: "The address in the published WSDL, where a proxy stands in front." }),
  bindingId: text({ doc: "The URI of the SOAP 1.2 binding, to speak that without a WSDL.", aliases: ["bindingUri"] }),
  defaultOperationName: text({ doc: "The operation to call when no header names one." }),
  defaultOperationNamespace: text({ doc: "The namespace that it must have." }),
  wrappedStyle: flag({ doc: "When false, a wrapper element is one parameter, and is not taken apart.", default: true }),
  wrapped: flag({ doc: "The same as `wrappedStyle=false`." }),
  skipPayloadMessagePartCheck: flag({ doc: "Sends a payload that is not the operation's element." }),
  unmarshalStrictly: flag({
    doc: "Refuses an element that the WSDL does not have. When false, it is skipped.",
    default: true,
    aliases: ["set-jaxb-validation-event-handler"],
  }),
  allowNonMatchingToDefaultSoapAction: flag({ doc: "An operation that has no action takes any." }),
  relayHeaders: flag({ doc: "Passes the envelope's headers into the message, and on from it.", default: true }),
  addressing: flag({ doc: "A client sends the headers of WS-Addressing. A server always answers them." }),
  wssUsername: text({
    doc: "The user of a UsernameToken: a client sends it, and a server demands it.",
    aliases: ["ws-security.username", "security.username"],
  }),
  wssPassword: text({
    doc: "The password of wssUsername.",
    secret: true,
    aliases: ["ws-security.password", "security.password"],
  }),
  wssPasswordType: choice(["PasswordText", "PasswordDigest"], {
    doc: "A client sends text by default. A server takes both.",
  }),
  "ws-security.validate.token": flag({
    doc: "False leaves a UsernameToken to a JAASLoginInterceptor, which must then be there.",
    default: true,
  }),
  ...SHARED_OPTIONS,
};

const omitted: readonly Omitted[] = [
  ...SHARED_OMITTED,
  noEffect(
    "MTOM is always read, and binary values are written as base64 inside the XML.",
    "mtomEnabled mtom-enabled mtom-threshold",
  ),
  noEffect(
    "Prefixes are chosen freely, which changes nothing for a reader of XML.",
    "soap.env.ns.map disable.outputstream.optimization",
  ),
  noEffect("A nonce is always refused the second time.", "ws-security.enable.nonce.cache ws-security.is-bsp-compliant"),
  refused("Import the schemas in the WSDL.", "schemaLocations"),
];

export const SOAP_KIND: Kind<typeof options> = {
  options,
  omitted,
  classes: [...CLASS.soapEndpoints, CLASS.soapServer, CLASS.soapClient],
  held: [
    "implementor",
    "serviceBean",
    "ws-security.callback-handler",
    "security.callback-handler",
    "ws-security.ut.validator",
  ],
};

export const SOAP_OMITTED_HEADERS: readonly Omitted[] = [
  noEffect("It holds Java objects. The reply's status is in CamelHttpResponseCode.", "ResponseContext"),
  refused("Set CamelDestinationOverrideUrl, or the HTTP headers themselves.", "RequestContext"),
];

export type SoapSettings = Settings<typeof options>;
