import { BUILT_IN_OPERATIONS } from "../connectors/index.ts";
import { dataServiceCall } from "../data/call.ts";
import { datamapper } from "../datamapper/mediator.ts";
import { store } from "../definitions/stores.ts";
import type { MediatorReader } from "../read/reading.ts";
import { aggregate } from "./aggregate.ts";
import { cache } from "./cache.ts";
import { checkingMediators } from "./checking.ts";
import { choosingMediators } from "./choosing.ts";
import { classMediator } from "./classes.ts";
import { databaseMediators } from "./database.ts";
import { enrich } from "./enrich.ts";
import { foreach } from "./foreach.ts";
import { jsontransform } from "./json-transform.ts";
import { log } from "./log.ts";
import { payloadFactory } from "./payload-factory.ts";
import { propertyMediators } from "./properties.ts";
import { rewrite } from "./rewrite.ts";
import { scatterGather } from "./scatter-gather.ts";
import { conditionalRouter } from "./router.ts";
import { script } from "./script.ts";
import { sendingMediators } from "./sending.ts";
import { sequenceMediators } from "./sequences.ts";
import { splittingMediators } from "./splitting.ts";
import { callTemplate } from "./template-calls.ts";
import { throttle } from "./throttle.ts";
import { transaction } from "./transaction.ts";
import { xquery } from "./xquery.ts";
import { xslt } from "./xslt.ts";

export const MEDIATORS: ReadonlyMap<string, MediatorReader> = new Map(
  Object.entries({
    ...sequenceMediators,
    ...choosingMediators,
    ...sendingMediators,
    ...propertyMediators,
    ...checkingMediators,
    ...splittingMediators,
    ...databaseMediators,
    ...BUILT_IN_OPERATIONS,
    log,
    payloadFactory,
    enrich,
    aggregate,
    store,
    xslt,
    xquery,
    datamapper,
    dataServiceCall,
    script,
    foreach,
    jsontransform,
    "scatter-gather": scatterGather,
    cache,
    throttle,
    transaction,
    rewrite,
    conditionalRouter,
    class: classMediator,
    "call-template": callTemplate,
  }),
);
