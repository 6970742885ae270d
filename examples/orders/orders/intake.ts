import { from } from "caravanserai/routes";

export const intake = [
  from("jetty:http://localhost:{{port}}/orders?httpMethodRestrict=POST&apiKey={{apiKey}}", { id: "by-http" })
    .unmarshal("json")
    .to("direct:store")
    .setBody((x) => ({ accepted: x.headers.get("orderId") })),

  from("file:inbox?antInclude=*.csv&antFilterCaseSensitive=false", { id: "by-file" })
    .unmarshal("csv", { useMaps: true, lazyLoad: true })
    .split((x) => x.body, { streaming: true })
    .setBody((x) => Object.fromEntries(Object.entries(x.body).map(([column, value]) => [column.toLowerCase(), value])))
    .to("direct:store")
    .end(),
];
