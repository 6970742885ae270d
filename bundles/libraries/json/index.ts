// JSON that keeps every digit and the order of its keys: an integer past 2^53 is a bigint, and a decimal that a double
// cannot hold is an ExactNumber.
export { ExactNumber, numberAsWritten, parseNumber, plainDigits } from "./numbers.ts";
export { entriesInOrder, hasOwnOrder, keepOrder, keysInOrder, losesOrder, orderedObject } from "./order.ts";
export { checkNesting, parseJson } from "./parse.ts";
export { stringifyJson } from "./stringify.ts";
