// What a JNDI name stands for.

export interface BrokerLogin {
  readonly brokerURL?: string;
  readonly username?: string;
  readonly password?: string;
}

export interface NamedDestination {
  readonly kind: "queue" | "topic";
  readonly name: string;
}
