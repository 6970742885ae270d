// A connector's parameters as flags, numbers and choices.
import type { Options, Values } from "caravanserai";
import { readOptions } from "caravanserai/internal";
import type { Given, Parameters } from "./parameters.ts";

/** For the description of an operation or an `init`. `others` are read in another way, or not at all. */
export function namesOf(options: Options, ...others: readonly string[]): { parameters: string[]; required: string[] } {
  const names = Object.keys(options);
  return { parameters: [...names, ...others], required: names.filter((name) => options[name]!.required) };
}

export function valuesOf<O extends Options>(options: O, given: Given, subject: string): Values<O> {
  const names = Object.keys(options).filter((name) => given[name] !== undefined);
  return readOptions(
    options,
    names.map((name) => [name, String(given[name])] as const),
    { subject },
  );
}

/** Checks the literals at once, and gives what reads the values of a message. */
export function typed<O extends Options>(options: O, parameters: Parameters): (given: Given) => Values<O> {
  const subject = `<${parameters.element.name}>`;
  for (const [name, option] of Object.entries(options)) {
    const literal = parameters.literal(name);
    if (literal !== undefined)
      readOptions({ [name]: option }, [[name, literal]], { subject, at: parameters.at(name).at });
  }
  const fixed = parameters.fixed && valuesOf(options, parameters.fixed, subject);
  return (given) => fixed ?? valuesOf(options, given, subject);
}

export const words = (text: string): string[] => text.trim().split(/\s+/);
