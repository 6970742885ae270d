import { component } from "../spi/component.ts";
import { noEffect } from "../spi/options.ts";
import { routeInvalid } from "../spi/problems.ts";

function refuse(): never {
  throw routeInvalid(
    "A kamelet becomes a route when an XML or YAML file is read, so it cannot be used here.",
    "Write kamelet:NAME as the uri of a from, a to or a wireTap in such a file. From elsewhere, call that route with direct:.",
  );
}

/** The readers of route files replace these endpoints. One that comes this far is where they could not. */
export const kamelet = component({
  schemes: ["kamelet"],
  summary: "Makes a route of a route template, or of a file NAME.kamelet.yaml. The options are its parameters.",
  syntax: "kamelet:name/routeId",
  pathParameters: "templateId/routeId",
  lenient: true,
  options: {},
  omitted: [
    noEffect("The kamelet's route starts with its caller.", "block failIfNoConsumers timeout"),
    noEffect("Its failures go to the caller's error handler, unless it has its own.", "noErrorHandler"),
    noEffect("It names the kamelet's file where the kamelet is read.", "location"),
  ],
  prepare: refuse,
  consume: refuse,
  produce: refuse,
});
