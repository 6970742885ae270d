import { conforms } from "../../support/conformance.ts";
import { useFlows } from "../../support/flows.ts";
import { startBackEnd } from "../../support/http.ts";

const PAGING = "paging=cursor&pagingItems=$.data&pagingNext=$.next";

describe("paged: as a source", () => {
  const flows = useFlows();
  let api;
  before(async () => {
    api = await startBackEnd();
  });
  after(() => api.stop());

  conforms(
    () => flows.box,
    () => {
      const items = [];
      api.answer = ({ url }) => {
        const from = Number(new URL(url, api.url).searchParams.get("cursor"));
        const next = from + 2 < items.length ? from + 2 : null;
        return { body: JSON.stringify({ data: items.slice(from, from + 2), next }) };
      };
      return {
        uri: `paged:${api.url}/items?${PAGING}&pollDelay=10&redeliveryDelay=10&maximumRedeliveries=2`,
        send: (text) => Promise.resolve(items.push(text)),
        retriesInPlace: false,
      };
    },
  );
});
