// A library's templates are read by the bundle that uses them. So one that cannot run here stops only its own users.
import { Problem } from "caravanserai";
import { didYouMean, type XmlElement } from "caravanserai/internal";
import type { Exchange, Step } from "caravanserai/routes";
import { keepReply, restoreMessage } from "../connectors/response.ts";
import { directory, uriOf, type Definition } from "../directory.ts";
import { attempt, isHalted } from "../flow/flow.ts";
import { block, compile, step } from "../flow/steps.ts";
import { argumentOf, readTemplate, templateCall, type Argument } from "../mediators/templates.ts";
import { keepFromCaller } from "../message/credentials.ts";
import { dynamicPart } from "../message/expressions.ts";
import { inlineValue } from "../message/inline.ts";
import { isSet } from "../message/state.ts";
import { keepSecretsUnstored } from "../message/stored.ts";
import { attribute, attributesOf, childrenOf, invalid, parameterChildren } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { takeSettingsFrom } from "../read/settings.ts";
import { optionalText, requiredText } from "../read/values.ts";
import { dropRefusedToken } from "./counterparts/tokens.ts";
import { initIdOf, noteInit, offerInit, regainSecrets } from "./inline-init.ts";
import type { Library } from "./library.ts";
import { checkWithoutZip, refusePasswordLogin } from "./needing-java.ts";

/** The editor writes these whether or not the template has them. */
const ALWAYS_ALLOWED = new Set(["name", "connectionType", "responseVariable", "overwriteBody"]);

/** Each template becomes a route of the bundle, once. */
export function libraryTemplate(library: Library, template: XmlElement, user: XmlElement, reading: Reading): Step {
  const name = `${library.name}.${attribute(template, "name")}`;
  const uri = uriOf("library", `${reading.ctx.bundle.name}.${name}`);
  const { at } = template;
  if (!reading.libraryRoutes.has(name)) {
    // It is entered before it is read, since a template may call itself.
    const steps: Step[] = [];
    reading.libraryRoutes.set(name, { id: `${reading.ctx.bundle.name}-${name}`, at, from: [{ uri, at }], steps });
    takeSettingsFrom(reading.ctx.config, template);
    steps.push(...readTemplate(template, reading));
    reading.reportUnread(template);
  }
  return { kind: "to", at: user.at, options: { uri } };
}

function argumentsOf(element: XmlElement, template: XmlElement, reading: Reading): Argument[] {
  const declared = template.children.flatMap((child) => child.attributes.get("name")?.value ?? []);
  return parameterChildren(element).flatMap((child) => {
    const value = String(inlineValue(child));
    if (value === "") return [];
    if (declared.includes(child.name) || ALWAYS_ALLOWED.has(child.name)) return [argumentOf(child.name, value, child)];
    const message = `<${child.name}> has no effect: <${element.name}> has no such parameter.`;
    reading.warn(child, message, "OPTION_IGNORED", didYouMean(child.name, declared));
    return [];
  });
}

function initIn({ element: entry, name }: Definition, user: XmlElement, reading: Reading): Step {
  const [init] = entry.children;
  if (!init?.name.includes(".") || init.attributes.has("configKey"))
    throw invalid(user, `The local entry "${name}" holds no connection.`, "It needs an element such as <NAME.init>.");
  return block(init, reading.mediators([init]));
}

/** The `init` in the local entry runs before the operation. In braces, the key chooses among this bundle's connections. */
function readConnection(key: string, element: XmlElement, { name: library }: Library, reading: Reading): Step {
  const computed = dynamicPart(key, element);
  if (!computed) {
    const entry = reading.lookUp("localEntry", key, element);
    return entry ? initIn(entry, element, reading) : block(element, []);
  }
  const entries = [...reading.defines.values()].filter(
    ({ kind, element: entry }) => kind === "localEntry" && entry.children[0]?.name.startsWith(`${library}.`),
  );
  if (entries.length === 0)
    throw invalid(element, `A computed "configKey" needs local entries with <${library}.init> in the same bundle.`);
  const inits = entries.map((entry) => initIn(entry, element, reading));
  return step(element, key, {
    steps: inits,
    async create(site) {
      const compiled = new Map<string, (x: Exchange) => unknown>();
      for (const [index, { name }] of entries.entries()) compiled.set(name, await compile(site, inits[index]!));
      return (x) => {
        const name = String(computed.value(x));
        if (!compiled.has(name)) throw new Error(`There is no connection "${name}" for ${library}.`);
        return compiled.get(name)!(x);
      };
    },
  });
}

function valueAmong(given: readonly Argument[], name: string): (x: Exchange) => string | undefined {
  const argument = given.find((each) => each.name === name);
  return (x) => argument?.expression?.value(x).toString() ?? argument?.value;
}

export function libraryOperation(element: XmlElement, reading: Reading): Step {
  const { configKey } = attributesOf(element, { configKey: optionalText });
  refusePasswordLogin(element);
  const libraryName = element.name.slice(0, element.name.indexOf("."));
  const library = reading.lookUp("library", libraryName, element)?.library;
  if (!library) {
    checkWithoutZip(element.name, ["library", libraryName], element, reading);
    for (const child of parameterChildren(element)) inlineValue(child);
    return block(element, []);
  }
  const name = element.name.slice(libraryName.length + 1);
  const template = library.templates.get(name);
  if (!template) {
    const message = `The connector "${libraryName}" at ${library.element.at.file} has no operation "${name}".`;
    throw invalid(element, message, didYouMean(name, library.templates.keys()));
  }
  const given = argumentsOf(element, template, reading);
  const connection = configKey === undefined ? [] : [readConnection(configKey, element, library, reading)];
  const call = templateCall(element, name, libraryTemplate(library, template, element, reading), given);
  const variableOf = valueAmong(given, "responseVariable");
  const overwriteOf = valueAmong(given, "overwriteBody");
  const initId = name === "init" ? initIdOf(element, reading) : undefined;
  return step(element, configKey, {
    steps: [...connection, call],
    async create(site) {
      const run = await compile(site, ...connection, call);
      if (initId !== undefined) offerInit(site.ctx, { id: initId, run });
      return async (x) => {
        if (initId === undefined && configKey === undefined) await regainSecrets(x, libraryName, site.ctx);
        const variable = variableOf(x);
        const overwrites = isSet(overwriteOf(x));
        const before = x.copy();
        await attempt(run, x);
        dropRefusedToken(x, before);
        keepFromCaller(x, before);
        if (configKey !== undefined) keepSecretsUnstored(x, before);
        if (initId !== undefined) noteInit(x, before, libraryName, initId);
        // A fault sequence gets the message as it was, without the connector's request and credentials.
        if (x.exception !== undefined) restoreMessage(x, before);
        else if (variable && !isHalted(x)) keepReply(x, before, variable, overwrites);
      };
    },
  });
}

/** A deployed library needs no `<import>`, and what uses one that is missing waits for it. */
export function readImport(element: XmlElement, isKnown: (name: string) => boolean, reading: Reading): void {
  const { name, status } = attributesOf(element, {
    name: requiredText("The library's name."),
    package: requiredText("The library's package."),
    status: optionalText,
  });
  childrenOf(element);
  if (status === "disabled") reading.ignore(element, "status", "a library can be used for as long as it is deployed");
  if (isKnown(name) || status === "disabled") return;
  const missing = new Problem("REFERENCE_MISSING", {
    at: element.at,
    severity: "warning",
    message: `The library "${name}" is not deployed.`,
    hint: "Copy its zip into deploy/.",
  });
  reading.lateChecks.push(() => (directory.find("library", name) ? undefined : missing));
}
