import { choice, flag, type Values } from "caravanserai";

/** Those of MyBatis's `<settings>` that change a statement or a result. */
export const SETTINGS = {
  mapUnderscoreToCamelCase: flag({ doc: "" }),
  callSettersOnNulls: flag({ doc: "" }),
  returnInstanceForEmptyRow: flag({ doc: "" }),
  useGeneratedKeys: flag({ doc: "" }),
  nullableOnForEach: flag({ doc: "" }),
  autoMappingBehavior: choice(["NONE", "PARTIAL", "FULL"], { doc: "", default: "PARTIAL" }),
};

export type Settings = Values<typeof SETTINGS>;
