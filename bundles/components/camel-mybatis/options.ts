import { choice, flag, list, text } from "caravanserai";
import { JAVA_CLASSES, noEffect, refused, type Endpoint, type Omitted } from "caravanserai/camel-core";
import { TABLE_POLL_OPTIONS, tablePollOmitted } from "caravanserai/camel-sql";

export const OPTIONS = {
  statementType: choice(
    ["SelectOne", "SelectList", "Insert", "InsertList", "Update", "UpdateList", "Delete", "DeleteList"],
    { doc: "What a to does. Insert, Update and Delete run for each item of a list; their List forms run once." },
  ),
  inputHeader: text({ doc: "Takes the parameter from this header instead of the body." }),
  outputHeader: text({ doc: "Puts the result in this header, and keeps the body." }),
  onConsume: list({ doc: "Consumer: the statements that run for each result that was routed." }),
  useIterator: flag({ doc: "Consumer: one exchange for each result; otherwise one for the list.", default: true }),
  routeEmptyResultSet: flag({ doc: "Consumer: without useIterator, routes an empty list too." }),
  transacted: flag({ doc: "Consumer: each result's statements and its onConsume are one transaction." }),
  ...TABLE_POLL_OPTIONS,
};

export const OMITTED: readonly Omitted[] = [
  ...tablePollOmitted("mybatis"),
  noEffect("The statements of one message are one transaction, and each tells its count.", "executorType"),
  refused(JAVA_CLASSES, "processingStrategy"),
];

export type MyBatisEndpoint = Endpoint<typeof OPTIONS>;
