import { readFileSync, statSync } from "node:fs";
import type { Socket } from "node:net";
import { createSecureContext, createServer, type SecureContextOptions, type SecureVersion } from "node:tls";
import { Problem } from "caravanserai";
import { isJavaKeyStore, KeyStore, messageOf, trustedCertificates } from "caravanserai/internal";
import type { SslContext, TransportConnector } from "caravanserai/activemq-broker";
import type { Acceptor, Site } from "./acceptor.ts";
import type { Settings } from "./settings.ts";

const VERSIONS: readonly SecureVersion[] = ["TLSv1.2", "TLSv1.3"];
const isPem = (content: Buffer): boolean => content.includes("-----BEGIN ");

function identityOf(path: string, material: SslContext): SecureContextOptions {
  const { keyFile, keyStorePassword, keyStoreKeyPassword } = material;
  const store = readFileSync(path);
  if (isJavaKeyStore(store)) return new KeyStore(store, path, keyStorePassword).tlsIdentity(keyStoreKeyPassword);
  const passphrase = keyStoreKeyPassword ?? keyStorePassword;
  if (!isPem(store)) return { pfx: store, passphrase };
  return { cert: store, key: keyFile === undefined ? store : readFileSync(keyFile), passphrase };
}

function contextOptions(material: SslContext, settings: Settings): SecureContextOptions {
  const { keyStore, trustStore, trustStorePassword } = material;
  const versions = VERSIONS.filter(
    (version) => settings.enabledProtocols.length === 0 || settings.enabledProtocols.includes(version),
  );
  if (!keyStore) throw new Error("<sslContext> names no keyStore.");
  if (versions.length === 0) throw new Error(`enabledProtocols must hold ${VERSIONS.join(" or ")}.`);
  // Without one, any certificate from a public authority would pass.
  if (settings.needClientAuth && !trustStore) throw new Error("needClientAuth needs a trustStore in <sslContext>.");
  const options: SecureContextOptions = {
    ...identityOf(keyStore, material),
    ca: settings.needClientAuth
      ? trustedCertificates(readFileSync(trustStore!), trustStore!, trustStorePassword)
      : undefined,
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
        hint: 'Write <sslContext keyStore="etc/broker.pem"/> with the key and its certificates, or a JKS or PKCS #12 file and keyStorePassword.',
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
