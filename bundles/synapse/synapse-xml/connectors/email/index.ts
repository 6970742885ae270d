// WSO2's email connector, versions 1 and 2.
import { builtIn } from "../connector.ts";
import { init } from "./connection.ts";
import { mailboxOperations } from "./mailbox.ts";
import { send } from "./sending.ts";

export const emailConnector = builtIn("email", { init, operations: { send, ...mailboxOperations } });
