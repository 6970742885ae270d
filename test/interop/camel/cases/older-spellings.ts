// scheduler: and Simple's constants.
import { block, flow, mock, route, setBody, simple } from "./writing.ts";

const scheduled = (query, text, count, more = {}) =>
  flow(`scheduler with ${query}`, mock("unused"), [], {
    routes: route(`scheduler:tick?initialDelay=0&${query}`, setBody(text) + mock()),
    awaited: { out: count },
    varying: ["CamelMessageTimestamp"],
    ...more,
  });

const FIRING = "${body}|${exchangeProperty.CamelTimerName}|${exchangeProperty.CamelTimerCounter}";
const typeOf = (name, more) => flow(`the constant ${name}`, setBody(`\${type:${name}}`), ["a"], more);

export const OLDER_SPELLING_CASES = [
  scheduled("delay=10&repeatCount=2", FIRING, 2, { differs: "`includeMetadata` of `scheduler:`" }),
  scheduled("delay=10&repeatCount=2&includeMetadata=true", FIRING, 2),
  scheduled("delay=10&repeatCount=1&includeMetadata=false", FIRING, 1),
  scheduled(
    "delay=10&repeatCount=3&useFixedDelay=false&timeUnit=MILLISECONDS&poolSize=2&includeMetadata=false",
    "x",
    3,
  ),
  ...["FILE_NAME", "HTTP_RESPONSE_CODE", "CONTENT_TYPE", "EXCEPTION_CAUGHT", "SPLIT_INDEX", "CHARSET_NAME"].map(
    (name) => typeOf(`org.apache.camel.Exchange.${name}`),
  ),
  ...["Boolean.TRUE", "Integer.MAX_VALUE", "Long.MIN_VALUE"].map((name) => typeOf(`java.lang.${name}`)),
  typeOf("org.apache.camel.component.http.HttpMethods.POST"),
  typeOf("org.apache.camel.ExchangePattern.InOnly"),
  typeOf("org.apache.camel.LoggingLevel.WARN"),
  typeOf("org.apache.camel.Exchange.NOTHING", { fails: true }),
  flow("a constant in a sum", setBody("${type:java.lang.Integer.MAX_VALUE}++")),
  flow(
    "a constant in a comparison",
    block("filter", simple("${body} == ${type:org.apache.camel.Exchange.FILE_NAME}"), mock()),
    ["CamelFileName", "a"],
  ),
];
