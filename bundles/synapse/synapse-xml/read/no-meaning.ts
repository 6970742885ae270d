// What Synapse files may hold, and has no meaning here. The manual lists the same.

export interface NoMeaning {
  /** Element names; `*` for any. `property name` stands for the names of properties that steer Synapse. */
  readonly on: readonly string[];
  /** Attributes, child elements or parameters. */
  readonly names: readonly string[];
  readonly reason: string;
  /** The file does less than it says, so its author is told. */
  readonly warns: boolean;
}

function rows(warns: boolean, written: readonly (readonly [on: string, names: string, reason: string])[]): NoMeaning[] {
  return written.map(([on, names, reason]) => ({ on: on.split(", "), names: names.split(", "), reason, warns }));
}

export const NO_MEANING: readonly NoMeaning[] = [
  ...rows(false, [
    ["*", "description", "it is a note for people"],
    ["*", "trace, statistics", "every route has statistics, and can be traced"],
    ["send, failover, loadbalance", "buildMessage", "a body can always be sent again"],
    ["call, callout", "initAxis2ClientOptions", "there is no Axis2 client"],
    ["validate", "cache-schema", "schemas are compiled once"],
    ["payloadFactory", "escapeXmlChars", "values are always escaped for their place"],
    ["arg", "deepCheck", "text is never taken for XML"],
    ["xslt", "useCache", "stylesheets are compiled once"],
    ["endpoints", "max-cache", "connections are kept for each host"],
    [
      "inboundEndpoint",
      "sequential, coordination",
      "a source takes its messages in their order, and a file is claimed by one process",
    ],
    [
      "proxy, inboundEndpoint, address",
      "transport.vfs.Locking, transport.vfs.AutoLockRelease, transport.vfs.AutoLockReleaseInterval, transport.vfs.LockReleaseSameNode, transport.vfs.DistributedLock, transport.vfs.MaxRetryCount, transport.vfs.ReconnectTimeout, transport.vfs.Build, vfs.passive",
      "a file is always claimed, a dead process's claim is broken, an outage is waited out, and FTP is passive",
    ],
    ["pool", "driver, icClass", "the URL or the name says which database it is"],
    ["proxy", "serviceGroup", "it only groups a listing"],
    ["task", "group", "it only groups a listing"],
    ["parameter", "desciption", "it is a misspelt note for people"],
    ["store", "name", "it is only a label"],
    ["parameter", "locked", "nothing overrides a parameter"],
    ["publishWSDL", "preservePolicy", "the WSDL is served with its policies"],
    ["registry", "provider, cachableDuration", "a registry is a folder"],
    ["messageProcessor", "interval, consume.all", "a forwarder sends each message as soon as it is stored"],
    [
      "proxy, inboundEndpoint, address, messageStore",
      "transport.jms.SessionTransacted, transport.jms.SessionAcknowledgement",
      "a message is always acknowledged last",
    ],
    [
      "property name",
      "DISABLE_CHUNKING, FORCE_HTTP_CONTENT_LENGTH, ClientApiNonBlocking",
      "a body is sent with its length, and nothing blocks",
    ],
  ]),
  ...rows(true, [
    ["proxy, task", "pinnedServers", "it runs wherever it is deployed"],
    ["proxy", "enableAddressing", "a proxy answers on the request's connection"],
    ["enableAddressing", "separateListener", "the reply is expected on the request's connection"],
    ["address, http, wsdl, default", "optimize", "binary content stays inline, as base64"],
    ["endpoint", "timeout, suspendOnFailure, markForSuspension", "it counts only inside an address, http or default"],
    ["address", "method", "only an <http> endpoint has one"],
    ["call, callout", "axis2xml, repository, configuration", "there is no Axis2 repository"],
    ["validate", "feature, property", "it tunes Java's parser"],
    ["xslt", "feature, attribute", "it tunes Java's transformer"],
    ["pool", "property", "a pool is tuned in etc/datasource-NAME.cfg"],
    ["publishWSDL", "resource", "imports are not served, and the WSDL keeps their locations"],
    ["api", "publishSwagger", "no description is served"],
    ["definitions", "taskManager", "tasks are timer routes"],
    [
      "property name",
      "POST_TO_URI, FORCE_HTTP_1.0, NO_KEEPALIVE, FORCE_POST_PUT_NOBODY",
      "requests are plain HTTP/1.1",
    ],
    ["property name", "CHARACTER_SET_ENCODING, setCharacterEncoding", "a changed message goes as UTF-8"],
    ["property name", "enableMTOM, enableSwA", "binary content stays inline, as base64"],
    [
      "property name",
      "FORCE_ERROR_ON_SOAP_FAULT, non.error.http.status.codes",
      "test get-property('FAULT') or $axis2:HTTP_SC instead",
    ],
    ["property name", "STOP_TARGET_EXECUTION_ON_FAILURE", "each part runs, whatever becomes of the others"],
    [
      "property name",
      "JMS_COORELATION_ID, JMS_DELIVERY_MODE, JMS_PRIORITY, JMS_TIME_TO_LIVE",
      "set JMSCorrelationID or JMSPriority as a transport header",
    ],
  ]),
];

/** `name` ignores letter case, as the names of attributes do. */
export function noMeaning(on: string, name: string): NoMeaning | undefined {
  return NO_MEANING.find(
    (row) =>
      (row.on.includes(on) || row.on[0] === "*") && row.names.some((each) => each.toLowerCase() === name.toLowerCase()),
  );
}
