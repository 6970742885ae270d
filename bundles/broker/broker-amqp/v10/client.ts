import type { Broker, Connection, ConnectionOptions } from "caravanserai/activemq-broker";
import type { Wire } from "caravanserai/broker-connectors";
import type { Sends } from "../sends.ts";

/** What the sessions of one open connection share. */
export interface Client extends Pick<ConnectionOptions, "authorise"> {
  readonly wire: Wire;
  readonly broker: Broker;
  readonly connection: Connection;
  readonly containerId: string;
  /** Absent while the broker has no accounts. */
  readonly account: string | undefined;
  readonly maxFrameSize: number;
  readonly sends: Sends;
  /** Of the messages whose frames are still arriving. */
  arrivingBytes: number;
  links: number;
}
