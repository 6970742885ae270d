import { choice, duration, flag, integer, Problem, text } from "caravanserai";
import type { Endpoint } from "caravanserai/camel-core";
import { clientOptions } from "caravanserai/camel-http";

// Any other name goes to the API as a parameter, so these keep clear of the names that APIs use.
const pagingOptions = {
  paging: choice(["link", "cursor", "offset", "number"], {
    doc: "How the next page is found: by its address, by a cursor, by counting items, or by counting pages.",
    required: true,
  }),
  pagingItems: text({ doc: "The JSONPath of a page's list of items.", default: "$" }),
  pagingItemsOptional: flag({ doc: "A page without that list is empty, and no error." }),
  pagingNext: text({
    doc: "The JSONPath of the next page's cursor. With link, that of its address, if it is not in the Link header.",
  }),
  pagingMore: text({ doc: "The JSONPath of a value that is false on the last page." }),
  pagingParameter: text({ doc: "The query parameter that names the page; cursor, offset or page by default." }),
  pagingStart: text({ doc: "Its value for the first page. By default there is no cursor, offset 0, or page 1." }),
};

const sourceOptions = {
  pollDelay: duration({ doc: "In a from, the pause after the last page.", default: "1m" }),
  pollInitialDelay: duration({ doc: "In a from, the wait before the first poll.", default: 0 }),
  maximumRedeliveries: integer({ doc: "In a from, an item's further tries before it is parked.", default: 6, min: -1 }),
  redeliveryDelay: duration({ doc: "In a from, the wait between them.", default: "1s" }),
};

/** They decide what becomes of one reply, and a page is read in one way only. */
const NOT_FOR_PAGES = [
  "throwExceptionOnFailure",
  "streamResponse",
  "ignoreResponseBody",
  "bridgeEndpoint",
  "copyHeaders",
  "skipResponseHeaders",
];

export const options = { ...clientOptions, ...pagingOptions, ...sourceOptions };

export type PagedEndpoint = Endpoint<typeof options>;

function findMistake({ options: values, written, path, extra }: PagedEndpoint, isSource: boolean): string | undefined {
  const { paging, pagingNext, pagingStart } = values;
  const counts = paging === "offset" || paging === "number";
  const unfit = [
    ...NOT_FOR_PAGES,
    ...(isSource ? [] : Object.keys(sourceOptions)),
    ...(counts ? ["pagingNext"] : []),
    ...(paging === "link" ? ["pagingParameter", "pagingStart"] : []),
  ].find((name) => written.has(name));
  const misspelt = extra.find(([name]) => /^paging[A-Z]/.test(name));
  const parameter = parameterOf(values);
  if (!/^https?:\/\//i.test(path)) return "It is written paged:https://host/path.";
  if (misspelt) return `It has no option "${misspelt[0]}".`;
  if (unfit) return `"${unfit}" does not apply in ${isSource ? "a from" : "a to"} with paging=${paging}.`;
  if (paging === "cursor" && !pagingNext) return 'paging=cursor needs "pagingNext", the JSONPath of the next cursor.';
  if (counts && !/^\d+$/.test(pagingStart ?? "0")) return '"pagingStart" must be a whole number.';
  if (extra.some(([name]) => name === parameter))
    return `"${parameter}" names the page. Give its first value in "pagingStart".`;
  if (isSource && paging === "number")
    return "A from cannot use paging=number, since a page that fills up between two requests would be passed over.";
  return undefined;
}

export function parameterOf({ paging, pagingParameter }: PagedEndpoint["options"]): string | undefined {
  return pagingParameter ?? { link: undefined, cursor: "cursor", offset: "offset", number: "page" }[paging];
}

export function checkPaging(endpoint: PagedEndpoint, isSource: boolean): void {
  const mistake = findMistake(endpoint, isSource);
  if (mistake) throw new Problem("OPTION_INVALID", { message: `paged: cannot be used like this. ${mistake}` });
}
