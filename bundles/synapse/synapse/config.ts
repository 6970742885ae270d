import { configuration, flag, integer, list, size, text } from "caravanserai";
import { tlsOptions } from "caravanserai/http-server";

export const synapseConfig = configuration({
  pid: "synapse",
  summary: "The ports of Synapse proxies and APIs, their TLS, and where events may be delivered.",
  options: {
    host: text({ doc: "The address to listen on; 0.0.0.0 for all.", default: "localhost" }),
    port: integer({ doc: "The HTTP port.", default: 8280, min: 0, max: 65_535 }),
    httpsPort: integer({
      doc: "The HTTPS port. It opens once a certificate is named.",
      default: 8243,
      min: 0,
      max: 65_535,
    }),
    maxRequestSize: size({ doc: "A larger body gets 413.", default: "16mb" }),
    ...tlsOptions,
    backEndTrust: text({
      doc: "PEM file of the authorities that https back ends and event sinks must be certified by, in place of the system's.",
    }),
    backEndKeyStore: text({ doc: "PKCS #12 file with the client certificate for https back ends." }),
    backEndKeyPassword: text({ doc: "The password of backEndKeyStore.", secret: true }),
    fileFolders: text({
      doc: "Further folders that a computed path of the file connector may lead into, with commas between them.",
    }),
    mailServer: text({ doc: "The smtp: endpoint that mailto: addresses are sent through.", secret: true }),
    allowAnonymous: flag({
      doc: "Lets callers on loopback use WS-Eventing without a login, even when accounts exist.",
    }),
    allowedSinks: list({
      doc: "Hosts, or host:port, outside loopback that WS-Eventing may deliver to. A name may start with *.",
    }),
  },
});
