import { readFileSync, statSync } from "node:fs";
import type { Socket } from "node:net";
import { createSecureContext, createServer, type SecureContextOptions, type SecureVersion } from "node:tls";
import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { SslContext, TransportConnector } from "caravanserai/activemq-broker";
import type { Acceptor, Site } from "./acceptor.ts";
import type { Settings } from "./settings.ts";

const VERSIONS: readonly SecureVersion[] = ["TLSv1.2", "TLSv1.3"];
const JAVA_STORES = ["feedfeed", "cececece"];
const isPem = (content: Buffer): boolean => content.includes("-----BEGIN ");

function readStore(path: string | undefined): Buffer | undefined {
  const content = path === undefined ? undefined : readFileSync(path);
  if (!content || !JAVA_STORES.includes(content.toString("hex", 0, 4))) return content;
  throw new Error(
    `${path} is a Java key store. Convert it: keytool -importkeystore -srckeystore FILE -destkeystore broker.p12 -deststoretype PKCS12`,
  );
}

function contextOptions(material: SslContext, settings: Settings): SecureContextOptions {
  const store = readStore(material.keyStore);
  const ca = readStore(material.trustStore);
  const versions = VERSIONS.filter(
    (version) => settings.enabledProtocols.length === 0 || settings.enabledProtocols.includes(version),
  );
  if (!store) throw new Error("<sslContext> names no keyStore.");
  if (versions.length === 0) throw new Error(`enabledProtocols must hold ${VERSIONS.join(" or ")}.`);
  // Without one, any certificate from a public authority would pass.
  if (settings.needClientAuth && !ca) throw new Error("needClientAuth needs a trustStore in <sslContext>.");
  if (settings.needClientAuth && ca && !isPem(ca))
    throw new Error("The trustStore must be a PEM file. Convert it: openssl pkcs12 -in FILE -nokeys -out trusted.pem");
  const options: SecureContextOptions = {
    ...(isPem(store) ? { cert: store, key: readStore(material.keyFile) ?? store } : { pfx: store }),
    passphrase: material.keyStoreKeyPassword ?? material.keyStorePassword,
    ca: settings.needClientAuth ? ca : undefined,
    minVersion: versions[0],
    maxVersion: versions.at(-1),
    ciphers: settings.enabledCipherSuites.join(":") || undefined,
  };
  createSecureContext(options);
  return options;
}

/** Changes when one of the files is replaced. */
function stampOf(material: SslContext): string {
  const paths = [material.keyStore, material.keyFile, material.trustStore].filter((path) => path !== undefined);
  return paths.map((path) => statSync(path, { throwIfNoEntry: false })?.ctimeMs).join();
}

/** Puts TLS in front of an acceptor. Renewed files are picked up by the next connection. */
export function behindTls(
  inner: Acceptor,
  site: Site,
  definition: TransportConnector,
  settings: Settings,
  material: SslContext | undefined,
): Acceptor {
  const read = (): SecureContextOptions => {
    try {
      if (!material) throw new Error("The broker has no <sslContext>.");
      return contextOptions(material, settings);
    } catch (error) {
      throw new Problem("CONNECTOR_INVALID", {
        at: material?.at ?? definition.at,
        message: `Connector "${definition.name}" cannot use TLS: ${messageOf(error)}`,
        hint: 'Write <sslContext keyStore="etc/broker.pem"/> with the key and its certificates, or a PKCS #12 file and keyStorePassword.',
      });
    }
  };
  const server = createServer({
    ...read(),
    requestCert: settings.needClientAuth,
    rejectUnauthorized: true,
    allowHalfOpen: true,
  });
  let stamp = stampOf(material!);
  server.on("secureConnection", (socket) => inner(socket.on("error", () => socket.destroy())));
  server.on("tlsClientError", (error: Error & { code?: string; reason?: string }, socket) => {
    if (error.code !== "ECONNRESET")
      site.log.warn('Connector "%s": a TLS handshake failed: %s', definition.name, error.reason ?? error.message);
    socket.destroy();
  });
  return (socket: Socket) => {
    try {
      const earlier = stamp;
      stamp = stampOf(material!);
      if (stamp !== earlier) server.setSecureContext(read());
    } catch (error) {
      site.log.warn("%s The previous certificate stays in use.", messageOf(error));
    }
    server.emit("connection", socket);
  };
}
