import type { Place } from "caravanserai";
import type { Destination } from "caravanserai/messages";

/** A feature that has a protocol declares each of its schemes, as in `connector:stomp`. */
export const CONNECTOR_CAPABILITY = "connector:";

export interface TransportConnector {
  readonly name: string;
  /** With placeholders filled. Its query is for whoever opens the connector. */
  readonly uri: string;
  /** In lower case, as in `stomp+ssl`. The protocol that has registered it opens the connector. */
  readonly scheme: string;
  /** Without an IPv6 address's brackets. */
  readonly host: string;
  readonly port: number;
  readonly at: Place;
}

/** Paths are absolute. */
export interface SslContext {
  readonly keyStore: string | undefined;
  /** The PEM key beside a PEM `keyStore`. */
  readonly keyFile: string | undefined;
  readonly keyStorePassword: string | undefined;
  readonly keyStoreKeyPassword: string | undefined;
  readonly keyStoreType: string | undefined;
  readonly trustStore: string | undefined;
  readonly trustStorePassword: string | undefined;
  readonly trustStoreType: string | undefined;
  readonly at: Place;
}

/**
 * The roles that have each right; `*` is everyone. A `tempDestinationAuthorizationEntry` gives two, for both temporary
 * kinds, named `>`.
 */
export interface AuthorizationEntry {
  readonly destination: Destination;
  readonly read: readonly string[];
  readonly write: readonly string[];
  readonly admin: readonly string[];
}

/** From `simpleAuthenticationPlugin`. */
export interface ConfiguredUser {
  readonly name: string;
  readonly password: string;
  readonly roles: readonly string[];
}

/** What protocols need of `etc/activemq-broker.xml`. */
export interface BrokerConfiguration {
  readonly brokerName: string;
  readonly connectors: readonly TransportConnector[];
  readonly sslContext: SslContext | undefined;
  /** Absent without an `authorizationPlugin`. */
  readonly authorization: readonly AuthorizationEntry[] | undefined;
  readonly users: readonly ConfiguredUser[];
  /** An authentication plugin is present, so a login is needed even while no account exists. */
  readonly loginRequired: boolean;
  /** Who a client without a login is, where `anonymousAccessAllowed`. */
  readonly anonymous: Omit<ConfiguredUser, "password"> | undefined;
}
