import { duration, integer } from "caravanserai";
import { DEFAULT_RETRY } from "caravanserai/delivery";

export const RETRY_OPTIONS = {
  maximumRedeliveries: integer({
    doc: "Consumer: the further tries of a message that fails, before it is parked. With -1 it holds up the rest for ever.",
    default: DEFAULT_RETRY.maximum,
    min: -1,
  }),
  redeliveryDelay: duration({ doc: "Consumer: the wait between those tries.", default: "1s" }),
};
