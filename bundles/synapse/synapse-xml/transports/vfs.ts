// The VFS transport: files as messages, and messages as files.
import { posix } from "node:path";
import type { XmlElement } from "caravanserai/internal";
import { ownHeader, type Processor } from "caravanserai/camel-core";
import type { Exchange, FromDefinition, Step } from "caravanserai/routes";
import { charsetOfType, isNothing, toText, withCharset } from "caravanserai/values";
import { step, type Work } from "../flow/steps.ts";
import { CALL, InternalProperty } from "../message/state.ts";
import { invalid } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import type { Parameters, UriOptions } from "./uris.ts";
import { folderUri, locationOf, namesOneFile, type Location } from "./vfs-locations.ts";

const REPLY_FILE_NAME = "transport.vfs.ReplyFileName";
const SORT_KEYS = new Map(
  Object.entries({ name: "file:name", size: "file:length", lastmodifiedtimestamp: "file:modified" }),
);
const FILE_HEADERS = {
  FILE_NAME: "CamelFileNameOnly",
  FILE_PATH: "CamelFilePath",
  FILE_LENGTH: "CamelFileLength",
  LAST_MODIFIED: "CamelFileLastModified",
};

const PLAIN_NAME = "${file:onlyname}";

/** The message as the file has brought it. */
const FROM_FILE = new InternalProperty<Exchange>("FromFile");

export interface VfsSource {
  readonly from: FromDefinition;
  /** What stands before the flow, and behind it. */
  readonly before: Step;
  readonly after: Step[];
}

/** A name that a mediator has set. One that a caller or a back end has sent does not count. */
function chosenName(x: Exchange): string | undefined {
  return toText(ownHeader(x.headers, REPLY_FILE_NAME)) || undefined;
}

function fileWriter(location: Location, usualName: string, element: XmlElement, reading: Reading): Work {
  const { path, parameters } = location;
  const isFile = !parameters.isSet("transport.vfs.CreateFolder") && namesOneFile(location);
  const fileExist = parameters.isSet("transport.vfs.Append") ? "Append" : "Override";
  const uri = folderUri(location, isFile ? posix.dirname(path) : path, { fileExist, allowNullBody: true });
  reading.unusedParameters(element, Object.keys(parameters.rest));
  return {
    callsOut: true,
    prepare: (site) => site.checkEndpoint(uri),
    async create(site): Promise<Processor> {
      const write = await site.producer(uri);
      return (x) => {
        const file = x.copy();
        file.headers.clear();
        file.headers.set("CamelFileName", isFile ? posix.basename(path) : (chosenName(x) ?? usualName));
        return write(file);
      };
    },
  };
}

export function vfsSender(address: string, element: XmlElement, reading: Reading): Work {
  return fileWriter(locationOf(address, element, reading), "response.xml", element, reading);
}

/** Its fields are Simple, which is filled for each file. */
function movedName(parameters: Parameters): string {
  const stamp = (kind: string, end: string): string => {
    const pattern = parameters.get(`transport.vfs.${kind}TimestampFormat`);
    return pattern === undefined ? "" : `\${date:now:${pattern}}${end}`;
  };
  return `${stamp("SubFolder", "/")}${stamp("Move", "")}${PLAIN_NAME}`;
}

/** A file cannot be moved to another server. So it is written there once its flow has succeeded, and then deleted. */
function copyStep(target: Location, parameters: Parameters, element: XmlElement): Step {
  const uri = folderUri(target, target.path, { fileName: movedName(parameters) });
  return step(element, "move file", {
    callsOut: true,
    prepare: (site) => site.checkEndpoint(uri),
    async create(site) {
      const write = await site.producer(uri);
      return (x) => {
        const original = FROM_FILE.get(x);
        return original && write(original);
      };
    },
  });
}

/** The value of `move` or `moveFailed`, which is a path from the folder that is read. */
function destination(
  stage: "Process" | "Failure",
  source: Location,
  parameters: Parameters,
  element: XmlElement,
  reading: Reading,
): string | undefined {
  const written = parameters.get(`transport.vfs.MoveAfter${stage}`);
  if (parameters.get(`transport.vfs.ActionAfter${stage}`)?.toUpperCase() !== "MOVE") return undefined;
  if (written === undefined)
    throw invalid(element, `ActionAfter${stage} is MOVE, and transport.vfs.MoveAfter${stage} is missing.`);
  const target = locationOf(written, element, reading, parameters);
  if (target.server !== source.server)
    throw invalid(
      element,
      `transport.vfs.MoveAfter${stage} must be on the same server as the file.`,
      "To copy a file elsewhere, send it to a vfs: address.",
    );
  const folder = posix.relative(posix.resolve("/", source.path), posix.resolve("/", target.path)) || ".";
  const name = movedName(parameters);
  return name === PLAIN_NAME ? folder : `${folder}/${name}`;
}

function selection(parameters: Parameters, element: XmlElement): UriOptions {
  const attribute = parameters.get("transport.vfs.FileSortAttribute")?.toLowerCase() ?? "none";
  const sortKey = SORT_KEYS.get(attribute);
  if (!sortKey && attribute !== "none")
    throw invalid(element, "transport.vfs.FileSortAttribute must be Name, Size or Lastmodifiedtimestamp.");
  const order = parameters.get("transport.vfs.FileSortAscending")?.toLowerCase() === "false" ? "reverse:" : "";
  const limit = Number(parameters.get("transport.vfs.FileSizeLimit") ?? -1);
  const pattern = parameters.get("transport.vfs.FileNamePattern");
  return {
    // Letter case counts in Synapse's pattern, and not in Camel's.
    include: pattern === undefined || /^\(\?-?i\)/.test(pattern) ? pattern : `(?-i)${pattern}`,
    sortBy: sortKey && order + sortKey,
    maxMessagesPerPoll: parameters.get("transport.vfs.FileProcessCount"),
    filterFile: limit >= 0 ? `\${file:length} <= ${limit}` : undefined,
  };
}

function arrivalStep(element: XmlElement, server: string, parameters: Parameters, wantsReply: boolean): Step {
  const contentType = parameters.get("transport.vfs.ContentType");
  const streams = parameters.isSet("transport.vfs.Streaming");
  return step(element, "file", (x) => {
    if (CALL.get(x) || !x.headers.has("CamelFileNameConsumed")) return;
    FROM_FILE.set(x, x.copy());
    const facts = Object.entries(FILE_HEADERS).map(([name, own]) => [name, toText(x.headers.get(own))] as const);
    for (const [name, value] of facts) x.headers.set(name, value);
    x.headers.set(
      "FILE_URI",
      `${server.replace(/^file:$/, "file:///").slice(0, -1)}${toText(x.headers.get("FILE_PATH"))}`,
    );
    if (contentType !== undefined) x.headers.set("Content-Type", contentType);
    x.body = withCharset(streams ? (x.body as Buffer) : x.bytes(), charsetOfType(contentType));
    if (wantsReply) x.pattern = "InOut";
  });
}

function replyStep(location: Location, name: string, element: XmlElement, reading: Reading): Step {
  const writer = fileWriter(location, name, element, reading);
  return step(element, "reply file", {
    ...writer,
    async create(site) {
      const write = await writer.create(site);
      return (x) => FROM_FILE.get(x) && !isNothing(x.body) && write(x);
    },
  });
}

/** `delay` is the wait between two scans. */
export function vfsSource(
  element: XmlElement,
  parameters: Parameters,
  delay: string | undefined,
  reading: Reading,
): VfsSource {
  const written = parameters.get("transport.vfs.FileURI");
  if (written === undefined) throw invalid(element, `<${element.name}> needs the parameter transport.vfs.FileURI.`);
  const named = locationOf(written, element, reading, parameters);
  const isFile = namesOneFile(named);
  const source = isFile ? { ...named, path: posix.dirname(named.path) } : named;
  const action = parameters.get("transport.vfs.ActionAfterProcess")?.toUpperCase() ?? "DELETE";
  if (!["MOVE", "DELETE", "NONE"].includes(action))
    throw invalid(element, `transport.vfs.ActionAfterProcess must be MOVE, DELETE or NONE, not ${action}.`);
  const moveTo = action === "MOVE" ? parameters.get("transport.vfs.MoveAfterProcess") : undefined;
  const target = moveTo === undefined ? source : locationOf(moveTo, element, reading, parameters);
  const copying = target.server === source.server ? undefined : copyStep(target, parameters, element);
  const uri = folderUri(source, source.path, {
    ...selection(parameters, element),
    fileName: isFile ? posix.basename(named.path) : undefined,
    initialDelay: 0,
    delay,
    delete: action === "DELETE" || copying !== undefined || undefined,
    noop: action === "NONE" || undefined,
    move: copying ? undefined : destination("Process", source, parameters, element, reading),
    moveFailed: destination("Failure", source, parameters, element, reading),
  });
  reading.unusedParameters(element, Object.keys(named.parameters.rest));
  const replyUri = parameters.get("transport.vfs.ReplyFileURI");
  const replies = replyUri === undefined ? undefined : locationOf(replyUri, element, reading, parameters);
  const replying = replies && replyStep(replies, parameters.get(REPLY_FILE_NAME) ?? "response.xml", element, reading);
  return {
    from: { uri, at: element.at },
    before: arrivalStep(element, source.server, parameters, replies !== undefined),
    after: [replying, copying].filter((each) => each !== undefined),
  };
}
