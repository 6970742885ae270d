import { flag, list } from "caravanserai";
import { readOptions } from "caravanserai/internal";
import type { LibraryClass } from "caravanserai/camel-core";
import type { FoundFile } from "./names.ts";
import { globs } from "./selection.ts";

const PROPERTIES = { includes: list({ doc: "" }), excludes: list({ doc: "" }), caseSensitive: flag({ doc: "" }) };

export const antFilter: LibraryClass = {
  names: [
    "org.apache.camel.component.file.AntPathMatcherGenericFileFilter",
    "org.apache.camel.component.file.AntPathMatcherFileFilter",
  ],
  summary: "A `filter` whose `includes` and `excludes` work as `antInclude` and `antExclude` do.",
  async create({ id, at, properties }) {
    const written = Object.entries(properties).map(([name, value]) => [name, String(value)] as const);
    const { includes, excludes, caseSensitive } = readOptions(PROPERTIES, written, { subject: `The bean ${id}`, at });
    const isIncluded = await globs(includes, caseSensitive);
    const isExcluded = await globs(excludes, caseSensitive);
    return {
      accept: ({ isFile, name }: FoundFile) => !isFile || (!isExcluded?.(name) && (isIncluded?.(name) ?? true)),
    };
  },
};
