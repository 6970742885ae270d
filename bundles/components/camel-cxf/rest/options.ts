import { choice, flag, list, text } from "caravanserai";
import { noEffect, refused, type Omitted } from "caravanserai/camel-core";
import { CLASS } from "../classes.ts";
import { SHARED_OMITTED, SHARED_OPTIONS } from "../options.ts";
import type { Kind, Settings } from "../settings.ts";

const options = {
  resourceClasses: list({
    doc: "The classes that declare the operations.",
    aliases: ["resourceClass", "serviceClass"],
  }),
  modelRef: text({ doc: "A file that declares the operations in CXF's XML, in place of classes." }),
  bindingStyle: choice(["Default", "SimpleConsumer"], {
    doc: "The body is the list of parameters, or with `SimpleConsumer` the entity, and the others are headers.",
    default: "Default",
  }),
  serviceBeans: list({ doc: "Beans that implement the operations.", aliases: ["beanNames"] }),
  performInvocation: flag({ doc: "Calls the operation's method first, and gives the route its result." }),
  providers: list({ doc: "Beans of providers: for JSON, for failures, and filters.", aliases: ["provider"] }),
  schemaLocations: list({ doc: "XML Schemas that the XML of a request must fit." }),
  httpClientAPI: flag({
    doc: "A client goes by CamelHttpMethod and CamelHttpPath. When false, by operationName and a list of parameters.",
    default: true,
  }),
  throwExceptionOnFailure: flag({ doc: "A client fails on a status above 207.", default: true }),
  ignoreDeleteMethodMessageBody: flag({ doc: "A client sends no body with a DELETE." }),
  ...SHARED_OPTIONS,
};

const omitted: readonly Omitted[] = [
  ...SHARED_OMITTED,
  noEffect("No description of a JAX-RS service is published.", "publishedEndpointUrl docLocation serviceName"),
  noEffect(
    "An operation declares its whole path, so there are no sub-resources.",
    "staticSubresourceResolution inheritHeaders",
  ),
  noEffect("A method is given the exchange, after its parameters.", "propagateContexts"),
  refused("Use bindingStyle=SimpleConsumer, and shape the message in the route.", "binding"),
  refused("Name the classes in resourceClasses, or the beans in serviceBeans.", "basePackages serviceAnnotation"),
  refused("Declare an operation for each such path.", "languageMappings"),
];

export const REST_KIND: Kind<typeof options> = {
  options,
  omitted,
  classes: [CLASS.restEndpoint, CLASS.restServer, CLASS.restClient],
  held: ["serviceBeans", "model", "headers", "extensionMappings", "schemaLocations", "bindingId"],
};

export const REST_OMITTED_HEADERS: readonly Omitted[] = [
  noEffect(
    "It holds Java objects. A reply is text or bytes, or with httpClientAPI=false what the operation declares.",
    `CamelCxfMessage CamelCxfRsOperationResourceInfoStack CamelCxfRsResponseClass CamelCxfRsResponseGenericType
    org.apache.cxf.message.Message.PROTOCOL_HEADERS`,
  ),
];

export type RestSettings = Settings<typeof options>;
