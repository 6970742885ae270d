// What Camel has and this bundle leaves out.
import { noEffect, refused, type Omitted } from "caravanserai/camel-core";
import { FOLDER_OMITTED, FOLDER_OMITTED_HEADERS } from "caravanserai/camel-file";

export const SFTP_OMITTED: readonly Omitted[] = [
  ...FOLDER_OMITTED,
  noEffect("SFTP never changes content, and has one connection.", "binary passiveMode"),
  noEffect("A large file always goes through a temporary file.", "streamDownload"),
  noEffect("The password and the key are both tried.", "preferredAuthentications"),
  noEffect(
    "A server that cannot be reached is an outage, and is tried until it answers.",
    "maximumReconnectAttempts reconnectDelay throwExceptionOnConnectFailed",
  ),
  noEffect(
    "It tunes Camel's SSH library.",
    `stepwise separator fastExistsCheck jschLoggingLevel serverMessageLoggingLevel sendNoop bulkRequests
    compression existDirCheckUsingLs disconnectOnBatchComplete ignoreFileNotFoundOrPermissionError`,
  ),
  refused("The folder is always listed, and names are UTF-8. Pick one file with fileName.", "useList filenameEncoding"),
  refused("Reach the server through a tunnel or a route of the machine.", "proxy bindAddress"),
  refused(
    "Use privateKeyFile and knownHostsFile.",
    `autoCreateKnownHostsFile caSignatureAlgorithms certBytes certFile certUri keyPair knownHosts privateKey
    publicKeyAcceptedAlgorithms`,
  ),
];

export const SFTP_OMITTED_HEADERS: readonly Omitted[] = [
  ...FOLDER_OMITTED_HEADERS,
  noEffect(
    "The body is the content, and a failure is an exception.",
    "CamelRemoteFileInputStream CamelFileHost CamelFtpReplyCode CamelFtpReplyString",
  ),
];
