import { choice, flag, integer, text } from "caravanserai";
import { JAVA_CLASSES, noEffect, refused, type Endpoint, type Omitted } from "caravanserai/camel-core";
import { TABLE_POLL_OPTIONS, tablePollOmitted } from "caravanserai/camel-sql";

export const OPTIONS = {
  persistenceUnit: text({ doc: "The persistence unit; by default the one that has the entity." }),
  entityManagerFactory: text({ doc: "A factory's bean, such as #orders, in place of persistenceUnit." }),
  query: text({ doc: "A query, an update or a delete in JPQL." }),
  namedQuery: text({ doc: "The name of a query in a layout or in orm.xml." }),
  nativeQuery: text({ doc: "A statement in SQL." }),
  resultClass: text({ doc: "The entity that a nativeQuery's rows are." }),
  parameters: text({
    doc: "A map bean with the query's parameters, or write parameters.NAME=VALUE. In a to, text is Simple.",
  }),
  maximumResults: integer({ doc: "The most results of the query; -1 for all.", default: -1, min: -1 }),
  firstResult: integer({ doc: "How many results a to passes over.", default: -1, min: -1 }),
  singleResult: flag({ doc: "Gives the only result instead of a list, and fails without exactly one." }),
  useExecuteUpdate: flag({ doc: "Gives the count of changed rows, as an update or a delete does by itself." }),
  findEntity: flag({ doc: "Finds the entity whose id is the body." }),
  outputTarget: text({ doc: "Puts the result of a query or a find in this header, or in property:NAME." }),
  usePersist: flag({ doc: "Inserts the body itself, instead of merging a copy." }),
  remove: flag({ doc: "Deletes the body's entities." }),
  flushOnSend: flag({ doc: "Either way, a to writes its entities at once.", default: true }),
  joinTransaction: flag({ doc: "Either way, it joins the exchange's transaction.", default: true }),
  consumeDelete: flag({
    doc: "Consumer: deletes each entity that was routed, unless its layout has consumed.",
    default: true,
  }),
  consumeLockEntity: flag({ doc: "Consumer: locks each row while it is routed.", default: true }),
  lockModeType: choice(["PESSIMISTIC_WRITE", "PESSIMISTIC_READ", "NONE"], {
    doc: "Consumer: the kind of lock.",
    default: "PESSIMISTIC_WRITE",
  }),
  skipLockedEntity: flag({ doc: "Consumer: passes over a row that is locked, instead of waiting for it." }),
  transacted: flag({ doc: "Consumer: makes one transaction of a whole poll, instead of one for each entity." }),
  ...TABLE_POLL_OPTIONS,
};

export const OMITTED: readonly Omitted[] = [
  ...tablePollOmitted("jpa"),
  noEffect("All steps of a transaction share its entities.", "sharedEntityManager usePassedInEntityManager"),
  refused('Write "consumed" or "preConsumed" in the entity\'s layout.', "deleteHandler preDeleteHandler"),
  refused(JAVA_CLASSES, "entityManagerProperties"),
];

export const OMITTED_HEADERS: readonly Omitted[] = [
  refused("Give the bean a SharedEntityManagerBean or a <jpa:context>.", "CamelEntityManager"),
];

export type JpaEndpoint = Endpoint<typeof OPTIONS>;
