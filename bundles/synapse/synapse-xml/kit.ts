// What the bundle data-services is written with.
export { DataServiceReader } from "./data/files.ts";
export { describedDataSource, namedDataSource, poolSettings, type DataSourceOpener } from "./data/sources.ts";
export { matcherOf, rankOf } from "./definitions/api.ts";
export { publish as publishWsdl } from "./definitions/wsdl.ts";
export { uriOf } from "./directory.ts";
export { replyOverHttp } from "./flow/http-reply.ts";
export type { HttpSource } from "./flow/http-source.ts";
export { step } from "./flow/steps.ts";
export { actionOf, envelopeOf, formatOf, jsonOf, readingMessage, setBody } from "./message/envelope.ts";
export { xmlToJson } from "./message/json-xml.ts";
export { queryOf } from "./message/properties.ts";
export { axis2, CALL } from "./message/state.ts";
export {
  attribute,
  attributesOf,
  childrenOf,
  invalid,
  required,
  significantChildren,
  textIn,
  unsupported,
} from "./read/elements.ts";
export type { Reading } from "./read/reading.ts";
export { filledIn } from "./read/settings.ts";
export { optionalFlag, optionalText, requiredText, wholeMatch } from "./read/values.ts";
