import { text } from "caravanserai";
import { beanStep } from "../beans/invoke.ts";
import { component, type Component, type Endpoint } from "../spi/component.ts";
import type { Processor, Site } from "../spi/site.ts";
import { controlbus } from "./controlbus.ts";
import { direct } from "./direct.ts";
import { kamelet } from "./kamelet.ts";
import { languageComponent } from "./language.ts";
import { log } from "./log.ts";
import { mock } from "./mock.ts";
import { sagaComponent } from "./saga.ts";
import { seda } from "./seda.ts";
import { stub } from "./stub.ts";
import { noEffect, refused } from "../spi/options.ts";

function callOf({ scheme, path, options }: Endpoint, site: Site): Promise<Processor> {
  return beanStep(
    site,
    scheme === "class" ? `#class:${path}` : path,
    options.method as string | undefined,
  ) as Promise<Processor>;
}

const bean = component({
  schemes: ["bean", "class"],
  summary: "Calls a method of a bean or a service. What it returns becomes the body.",
  syntax: "bean:name",
  pathParameters: "beanName",
  keepsPattern: true,
  options: {
    method: text({ doc: "The method, with or without parameters; needed if the bean has several." }),
  },
  omitted: [
    noEffect("One instance serves all messages.", "scope cache"),
    refused("Set the properties where the bean is defined.", "parameters"),
  ],
  async prepare(endpoint, site) {
    if (!site.running) await callOf(endpoint, site);
  },
  produce: callOf,
});

/** The engine follows these itself; the description is for listings. */
const ref = component({
  schemes: ["ref"],
  summary: "Stands for the context's endpoint of that id.",
  syntax: "ref:id",
  pathParameters: "name",
  options: {},
});

export const COMPONENTS: readonly Component[] = [
  direct,
  seda,
  stub,
  log,
  mock,
  bean,
  ref,
  sagaComponent,
  controlbus,
  languageComponent,
  kamelet,
];
