// What Camel has and this bundle leaves out.
import { noEffect, refused, type Omitted } from "caravanserai/camel-core";
import { FOLDER_OMITTED, FOLDER_OMITTED_HEADERS } from "caravanserai/camel-file";

const SERVER_OMITTED: readonly Omitted[] = [
  ...FOLDER_OMITTED,
  noEffect("A file is always fetched to disk, and read from there.", "streamDownload"),
  noEffect(
    "A server that cannot be reached is an outage, and is tried until it answers.",
    "maximumReconnectAttempts reconnectDelay throwExceptionOnConnectFailed",
  ),
  noEffect(
    "It tunes Camel's client library.",
    "stepwise separator fastExistsCheck sendNoop disconnectOnBatchComplete ignoreFileNotFoundOrPermissionError",
  ),
  refused("The folder is always listed, and names are UTF-8. Pick one file with fileName.", "useList filenameEncoding"),
];

export const SFTP_OMITTED: readonly Omitted[] = [
  ...SERVER_OMITTED,
  noEffect("SFTP never changes content, and has one connection.", "binary passiveMode"),
  noEffect("The password and the key are both tried.", "preferredAuthentications"),
  noEffect(
    "It tunes Camel's SSH library.",
    "jschLoggingLevel serverMessageLoggingLevel bulkRequests compression existDirCheckUsingLs",
  ),
  refused("Reach the server through a tunnel or a route of the machine.", "proxy bindAddress"),
  refused(
    "Use privateKeyFile and knownHostsFile.",
    `autoCreateKnownHostsFile caSignatureAlgorithms certBytes certFile certUri keyPair knownHosts privateKey
    publicKeyAcceptedAlgorithms`,
  ),
];

export const FTP_OMITTED: readonly Omitted[] = [
  ...SERVER_OMITTED,
  noEffect("Files always travel as they are, with their line ends.", "binary"),
  noEffect("The client always opens the data connection.", "passiveMode activePortRange"),
  noEffect("A download that breaks off starts again.", "resumeDownload"),
  noEffect(
    "ftps: always encrypts the data connection too, with TLS 1.2 or later.",
    "execProt execPbsz disableSecureDataChannelDefaults securityProtocol",
  ),
  noEffect(
    "It tunes Camel's FTP library.",
    `transferLoggingIntervalSeconds transferLoggingLevel transferLoggingVerbose handleDirectoryParserAbsoluteResult
    ftpClient.dataTimeout ftpClient.bufferSize`,
  ),
  refused("No further commands are sent. For permissions there is chmod.", "account siteCommand"),
  refused(
    "Use the endpoint's own options, and caFile for the certificates to trust.",
    `ftpClient ftpClientConfig ftpClientConfigParameters ftpClientParameters ftpClientKeyStoreParameters
    ftpClientTrustStoreParameters sslContextParameters ftpClient.trustStore.file ftpClient.keyStore.file`,
  ),
];

export const SERVER_OMITTED_HEADERS: readonly Omitted[] = [
  ...FOLDER_OMITTED_HEADERS,
  noEffect(
    "The body is the content, and a failure is an exception.",
    "CamelRemoteFileInputStream CamelFileHost CamelFtpReplyCode CamelFtpReplyString",
  ),
];
