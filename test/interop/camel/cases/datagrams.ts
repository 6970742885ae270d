// UDP on netty: and mina:, from a route to a route. Only the profile "further" of pom.xml has mina.
import { flow, mock, raise, route, setBody, to } from "./writing.ts";

let ports = 0;

function overUdp(scheme, id, options, steps, messages, { before = "", ...more } = {}) {
  const port = `datagrams${ports++}`;
  const uri = `${scheme}:{{${port}}}?${options}`;
  const call = options.includes("sync=false") ? `${uri}&exchangePattern=InOnly` : uri;
  return flow(`${scheme} over UDP ${id}`, before + to(call), messages, {
    port,
    protocol: "udp",
    routes: route(uri, mock() + steps),
    varying: ["Mina", "Netty"].flatMap((name) => [`Camel${name}RemoteAddress`, `Camel${name}LocalAddress`]),
    unshared: ["CamelMinaIoSession", "CamelNettyChannelHandlerContext"],
    ...more,
  });
}

const AS_BYTES = '<convertBodyTo type="byte[]"/>';
const LINES = "textline=true&sync=false";
const arriving = (count) => ({ awaited: { out: count } });
const reply = setBody("<${body}>");
const netty = (...given) => overUdp("netty", ...given);
const mina = (...given) => overUdp("mina", ...given);

export const DATAGRAM_CASES = [
  netty("with no codec named", "requestTimeout=2000", reply, ["a", "é€\nb"]),
  netty("with bytes", "udpByteArrayCodec=true&sync=false", "", ["é€\nb"], { before: AS_BYTES, ...arriving(1) }),
  netty("with an encoding", "encoding=ISO-8859-1&requestTimeout=2000", reply, ["é"]),
  netty("with lines", LINES, "", ["a", "é€", " b ", 7, ""], { unordered: true, ...arriving(5) }),
  netty("with lines that end in NUL", `${LINES}&delimiter=NULL`, "", ["a\nb"], arriving(1)),
  netty("with two lines in a datagram", LINES, "", ["a\nb"], { differs: "The lines of a datagram", ...arriving(2) }),
  netty("with a line as the reply", "textline=true&requestTimeout=2000", reply, ["a"], {
    differs: "A `textline` reply over UDP",
  }),
  netty("with a route that fails", "textline=true&requestTimeout=500", raise(), ["a"], {
    differs: "A failure in a `netty:` or `mina:` route",
  }),
  mina("with bytes", "timeout=2000", reply, ["a", "é€\nb"]),
  mina("with text", "textline=true&timeout=2000", reply, ["a", "é€\nb", "c\n"]),
  mina("one way", "sync=false", "", ["a"], arriving(1)),
];
