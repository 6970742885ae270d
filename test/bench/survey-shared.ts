// The routes and the bean that the survey's workloads call.
import { from } from "caravanserai/routes";
import { KEY, sink } from "./survey-inputs.ts";

/** Routes that are made here reach the container through a bundle that only exports them. */
export function deployRoutes(box, name, routes, services = {}) {
  globalThis.survey = { routes, services };
  return box.deploy(
    name,
    `// ${crypto.randomUUID()}
    export const { routes, services } = globalThis.survey;
    export const start = (ctx) => Object.entries(services).forEach(([name, service]) => ctx.services.register(name, service));`,
  );
}

export function deployShared(box, services = {}, arrive = sink) {
  const upper = (x) => x.body.toUpperCase();
  const routes = [
    from("direct:sink").process(arrive),
    from("direct:upper").setBody(upper),
    from("direct:later").setBody(async (x) => upper(x)),
  ];
  return deployRoutes(box, "shared.ts", routes, {
    "survey.Words": { shout: (text) => text.toUpperCase() },
    "survey.Key": KEY,
    ...services,
  });
}
