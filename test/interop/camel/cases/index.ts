import { ARCHIVE_CASES } from "./archives.ts";
import { CONTROL_CASES } from "./control.ts";
import { ENDPOINT_CASES } from "./endpoints.ts";
import { GENERATED_CASES } from "./generated.ts";
import { LANGUAGE_CASES } from "./languages.ts";
import { PATTERN_CASES } from "./patterns.ts";
import { SAGA_CASES } from "./sagas.ts";
import { SERVER_CASES } from "./servers.ts";
import { TCP_CASES } from "./tcp.ts";
import { XSLT_CASES } from "./xslt.ts";

/** What the cases' `{{placeholders}}` are filled from. */
export const PROPERTIES = { word: "tea", yes: "true", nested: "<{{word}}>", token: "a+b/c==", awkward: "a+b.txt" };

export const CASES = [
  ...PATTERN_CASES,
  ...LANGUAGE_CASES,
  ...ENDPOINT_CASES,
  ...SERVER_CASES,
  ...XSLT_CASES,
  ...SAGA_CASES,
  ...CONTROL_CASES,
  ...TCP_CASES,
  ...ARCHIVE_CASES,
  ...GENERATED_CASES,
];
