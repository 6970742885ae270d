// WSO2's utility module. Its first version puts a result in a property, and its second, under other names, in a variable.
import { createHmac, randomInt, randomUUID, timingSafeEqual } from "node:crypto";
import { dateFormatter, javaRegExp } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { permanent, toText, validationError } from "caravanserai/values";
import { checkedName } from "../mediators/properties.ts";
import { formatDate } from "../message/properties.ts";
import { invalid } from "../read/elements.ts";
import { wholeMatch } from "../read/values.ts";
import { builtIn, type Operation } from "./connector.ts";
import type { Given, Parameters } from "./parameters.ts";

const LARGEST_INT = 2 ** 31 - 1;
const ALGORITHM = /^HMAC(SHA1|SHA256|SHA384|SHA512|MD5)$/i;
const ALGORITHMS = "Write HMACSHA1, HMACSHA256, HMACSHA384, HMACSHA512 or HMACMD5.";
const SIGNING = ["payload", "customPayload", "secret", "algorithm"];

interface Utility {
  readonly names: readonly [first: string, second: string];
  /** Where the result goes if no target is given. */
  readonly target: string;
  readonly parameters: readonly string[];
  readonly required?: readonly string[];
  check?(parameters: Parameters): void;
  result(given: Given, x: Exchange): unknown;
}

function signatureOf(given: Given, x: Exchange): string {
  const [, hash] = ALGORITHM.exec(toText(given.algorithm ?? "HMACSHA1")) ?? [];
  if (hash === undefined) throw permanent(new Error(`There is no such algorithm. ${ALGORITHMS}`));
  if (given.secret === undefined) throw permanent(new Error("The secret of the signature is empty."));
  const signed = /^body$/i.test(toText(given.payload)) ? x.bytes() : toText(given.customPayload);
  return createHmac(hash, toText(given.secret)).update(signed).digest("hex");
}

function verify(given: Given, x: Exchange): boolean {
  const expected = Buffer.from(signatureOf(given, x));
  const presented = Buffer.from(toText(given.signature));
  return expected.length === presented.length && timingSafeEqual(expected, presented);
}

function checkSigning(parameters: Parameters): void {
  // WSO2 would sign the empty text, so that one signature fits every message.
  if (!parameters.has("customPayload") && !parameters.has("payload"))
    throw invalid(parameters.element, "Nothing is signed.", "Add <payload>Body</payload>, or a <customPayload>.");
  const written = parameters.literal("algorithm");
  if (written !== undefined && !ALGORITHM.test(written))
    throw invalid(parameters.at("algorithm"), `There is no algorithm "${written}".`, ALGORITHMS);
}

/** The upper bound is not among the results. */
function randomBetween({ lowerBound = "0", upperBound = String(LARGEST_INT) }: Given): number {
  const lower = Number(toText(lowerBound));
  const upper = Number(toText(upperBound));
  if (Number.isInteger(lower) && Number.isInteger(upper) && lower < upper) return randomInt(lower, upper);
  throw validationError("The bounds must be whole numbers, with the lower one below the upper one.");
}

const ofInput = (names: Utility["names"], target: string, make: (input: string) => unknown): Utility => ({
  names,
  target,
  parameters: ["inputString"],
  result: ({ inputString }) => make(toText(inputString)),
});

const UTILITIES: readonly Utility[] = [
  { names: ["string.UUID", "randomUUID"], target: "uuid", parameters: [], result: () => randomUUID() },
  ofInput(["string.Length", "length"], "length", (input) => input.length),
  ofInput(["string.LowerCase", "toLowerCase"], "result", (input) => input.toLowerCase()),
  ofInput(["string.UpperCase", "toUpperCase"], "result", (input) => input.toUpperCase()),
  {
    names: ["string.RegexMatcher", "regexMatcher"],
    target: "match",
    parameters: ["regex", "inputString"],
    check: (parameters) => wholeMatch(parameters.literal("regex") ?? "", parameters.at("regex")),
    result: ({ regex, inputString }) => String(javaRegExp(toText(regex), { whole: true }).test(toText(inputString))),
  },
  {
    names: ["math.GetRandomInt", "getRandomInt"],
    target: "random",
    parameters: ["lowerBound", "upperBound"],
    result: randomBetween,
  },
  {
    names: ["date.GetDate", "getDate"],
    target: "date",
    parameters: ["format"],
    check: (parameters) => dateFormatter(parameters.literal("format") ?? "yyyy"),
    result: ({ format = "yyyy-MM-dd HH:mm:ss" }) => formatDate(toText(format)),
  },
  {
    names: ["signature.Generate", "sign"],
    target: "sign",
    parameters: SIGNING,
    required: ["secret"],
    check: checkSigning,
    result: signatureOf,
  },
  {
    names: ["signature.Verify", "verify"],
    target: "verify",
    parameters: [...SIGNING, "signature"],
    required: ["secret"],
    check: checkSigning,
    result: verify,
  },
];

function operationOf(utility: Utility, targetParameter: "target" | "targetVariable"): Operation {
  return {
    parameters: [...utility.parameters, targetParameter],
    required: utility.required,
    read({ parameters }) {
      utility.check?.(parameters);
      const keep = (x: Exchange, given: Given): undefined => {
        const name = checkedName(toText(given[targetParameter] ?? utility.target));
        (targetParameter === "target" ? x.properties : x.variables).set(name, utility.result(given, x));
      };
      return { create: () => keep };
    },
  };
}

export const utilityModule = builtIn("utility", {
  operations: Object.fromEntries(
    UTILITIES.flatMap((utility) => [
      [utility.names[0], operationOf(utility, "target")],
      [utility.names[1], operationOf(utility, "targetVariable")],
    ]),
  ),
});
