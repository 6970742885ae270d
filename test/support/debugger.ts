import { once } from "node:events";
import { SourceMap } from "node:module";
import { pathToFileURL } from "node:url";
import WebSocket from "ws";

/** Does what an editor does: sets a breakpoint in each script whose source map names the file. */
export async function attach(url, file, line) {
  const socket = new WebSocket(url);
  const pauses = [];
  let calls = 0;
  let isBound = false;
  const call = (method, params) => socket.send(JSON.stringify({ id: ++calls, method, params }));
  const maps = new Map();
  socket.on("message", (data) => {
    const { method, params, result } = JSON.parse(data);
    isBound ||= result?.breakpointId !== undefined;
    if (method === "Debugger.paused") {
      const { scriptId, lineNumber, columnNumber } = params.callFrames[0].location;
      pauses.push(maps.get(scriptId).findEntry(lineNumber, columnNumber));
    }
    if (method !== "Debugger.scriptParsed" || !params.sourceMapURL?.startsWith("data:")) return;
    const map = new SourceMap(JSON.parse(Buffer.from(params.sourceMapURL.split(",")[1], "base64")));
    maps.set(params.scriptId, map);
    const leadsThere = (_, generated) => {
      const { originalSource, originalLine } = map.findEntry(generated, 1000);
      return originalSource === pathToFileURL(file).href && originalLine === line - 1;
    };
    const lineNumber = Array.from({ length: params.endLine }).findIndex(leadsThere);
    if (lineNumber >= 0) call("Debugger.setBreakpoint", { location: { scriptId: params.scriptId, lineNumber } });
  });
  await once(socket, "open");
  call("Debugger.enable");
  return { pauses, isBound: () => isBound, resume: () => call("Debugger.resume"), close: () => socket.close() };
}
