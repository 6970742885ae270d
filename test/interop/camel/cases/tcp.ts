// A netty: route and its caller, both on the same side. tcp.test.ts has each side call the other.
import { flow, mock, raiseOn, route, setBody, setHeader, to } from "./writing.ts";

let count = 0;

function tcp(id, { both = "textline=true", from = "", call = "" }, steps, messages, more = {}) {
  const port = `tcp${count++}`;
  const uri = `netty:{{${port}}}?${both}`;
  return flow(`netty ${id}`, to(uri + call), messages, {
    port,
    routes: route(uri + from, mock() + steps),
    varying: ["CamelNettyRemoteAddress", "CamelNettyLocalAddress"],
    unshared: ["CamelNettyChannelHandlerContext"],
    ...more,
  });
}

/** Camel would otherwise answer the case's request with no body. */
const ONE_WAY = "&exchangePattern=InOnly";
const reply = setBody("<${body}>");

export const TCP_CASES = [
  tcp("with lines", {}, reply, ["a", "é€", "", " b ", "c\n", "d\r\n", 7]),
  tcp("with NUL", { both: "textline=true&delimiter=NULL" }, reply, ["a\nb", "c"]),
  tcp("in Latin-1", { both: "textline=true&encoding=ISO-8859-1" }, reply, ["é"]),
  tcp("one way", { both: "textline=true&sync=false", call: ONE_WAY }, reply, ["a\nb\r\n\nc"], { awaited: { out: 4 } }),
  tcp(
    "one way, ended by the sender",
    { both: "textline=true&sync=false", call: `${ONE_WAY}&autoAppendDelimiter=false` },
    "",
    ["a\n"],
    { awaited: { out: 1 } },
  ),
  tcp("at the longest line", { from: "&decoderMaxLineLength=3" }, reply, ["abc", "abc\r\n", "abcd"]),
  tcp("with several lines in a call", { call: "&disconnect=true" }, reply, ["a\nb"], {
    differs: "A `textline` call whose body has several lines",
  }),
  tcp("with no reply", {}, setBody("${null}"), ["a"]),
  tcp("with a connection for each message", { call: "&disconnect=true" }, reply, ["a", "b"]),
  tcp(
    "closed by a header",
    { call: "&disconnect=true" },
    reply + setHeader("CamelNettyCloseChannelWhenComplete", "true"),
    ["a", "b"],
  ),
  tcp("with a late reply", { call: "&requestTimeout=100" }, "<delay><constant>600</constant></delay>", ["a"]),
  tcp("with a failure", {}, raiseOn("a"), ["a"], { differs: "A failure in a `netty:` or `mina:` route" }),
  tcp("with no frames", { both: "sync=true" }, reply, ["a"], { differs: "`netty:` with no frames" }),
];
