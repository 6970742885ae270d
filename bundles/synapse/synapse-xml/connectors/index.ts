// WSO2's connectors that are Java there, and built in here. Their operations run with or without the connector's zip.
import type { MediatorReader } from "../read/reading.ts";
import { csvModule } from "./csv/index.ts";
import { databaseConnector } from "./db/index.ts";
import { emailConnector } from "./email/index.ts";
import { fileConnector } from "./file/index.ts";
import { olderFileConnector } from "./fileconnector/index.ts";
import { httpConnector } from "./http.ts";
import { publishMessages } from "./kafka.ts";
import { utilityModule } from "./utility.ts";

export const BUILT_IN_OPERATIONS: Readonly<Record<string, MediatorReader>> = {
  ...csvModule,
  ...databaseConnector,
  ...emailConnector,
  ...fileConnector,
  ...olderFileConnector,
  ...httpConnector,
  ...utilityModule,
  "kafkaTransport.publishMessages": publishMessages,
};
