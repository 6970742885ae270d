import { expect } from "chai";
import { route, to, useFlows } from "../../../support/flows.ts";
import { startBackEnd } from "../../../support/http.ts";
import { rejection, until } from "../../../support/index.ts";

const SPLIT = `<split streaming="true"><simple>\${body}</simple>${to("mock:out")}</split>`;
const json = (content, headers = {}) => ({ headers, body: JSON.stringify(content) });

/** Each serves `items`, two at a time. */
const STYLES = {
  "paging=link": (items, query) => {
    const from = Number(query.get("from"));
    const next = from + 2 < items.length ? `, <?from=${from + 2}&a=1,2>; title="x, rel=last"; rel="prefetch Next"` : "";
    return json(items.slice(from, from + 2), { Link: `</first>; rel=first${next}` });
  },
  "paging=link&pagingItems=value&pagingNext=$['@odata.nextLink']": (items, query) => {
    const from = Number(query.get("from"));
    return json({
      value: items.slice(from, from + 2),
      "@odata.nextLink": from + 2 < items.length ? `/items?from=${from + 2}` : undefined,
    });
  },
  "paging=cursor&pagingItems=$.data&pagingNext=$.next": (items, query) => {
    const from = Number(query.get("cursor")?.slice("a+/=".length) ?? 0);
    return json({ data: items.slice(from, from + 2), next: from + 2 < items.length ? `a+/=${from + 2}` : null });
  },
  "paging=cursor&pagingItems=$.data&pagingNext=$.data[-1]&pagingMore=$.has_more&pagingParameter=after": (
    items,
    query,
  ) => {
    const from = items.indexOf(query.get("after")) + 1;
    return json({ data: items.slice(from, from + 2), has_more: from + 2 < items.length });
  },
  "paging=offset": (items, query) => json(items.slice(Number(query.get("offset"))).slice(0, 2)),
  "paging=number": (items, query) => json(items.slice((query.get("page") - 1) * 2).slice(0, 2)),
};

describe("paged:", () => {
  const flows = useFlows();
  let api, items;
  const uri = (options) => `paged:${api.url}/items?${options}`;
  function serve(options, list = "abcde".split("")) {
    items = list;
    api.requests.length = 0;
    api.answer = ({ url }) => STYLES[options](items, new URL(url, api.url).searchParams);
  }
  const failure = async (options) => (await rejection((await flows.through(to(uri(options)) + SPLIT))())).message;
  before(async () => {
    api = await startBackEnd();
  });
  after(() => api.stop());

  for (const options of Object.keys(STYLES)) {
    it(`gives a split every item, with ${options}`, async () => {
      serve(options);
      await (
        await flows.through(to(uri(`${options}&state=open`)) + SPLIT)
      )("a body", { "X-Tenant": "7" });
      expect(flows.bodies("out")).to.eql(items);
      expect(api.requests[0].url).to.contain("state=open");
      expect(new Set(api.requests.map(({ method, headers }) => method + headers["x-tenant"]))).to.eql(
        new Set(["GET7"]),
      );
    });

    if (options === "paging=number") continue;
    it(`polls each item once, as the last page fills up and through a redeploy, with ${options}`, async () => {
      serve(options);
      const deploy = (delay) =>
        flows.deploy(
          route(uri(`${options}&pollDelay=${delay}`), to("mock:out"), `id="${options.replaceAll(/\W/g, "")}"`),
        );
      await deploy(10);
      await flows.received("out", 5);
      await deploy(11);
      items.push(..."fgh".split(""));
      await flows.received("out", 8);
      const asked = api.requests.length;
      await until(() => api.requests.length > asked + 1);
      expect(flows.bodies("out")).to.eql(items);
    });
  }

  it("fetches a page only when the split needs it", async () => {
    serve("paging=offset", "abcdefghij".split(""));
    const stop = `<split streaming="true" stopOnException="true"><simple>\${body}</simple><throwException exceptionType="java.io.IOException" message="no"/></split>`;
    await rejection((await flows.through(to(uri("paging=offset")) + stop))());
    expect(api.requests).to.have.length(1);
  });

  it("waits out an API's quota between pages, and gives up on one that stays down", async () => {
    serve("paging=offset");
    const { answer } = api;
    const send = await flows.through(to(uri("paging=offset")) + SPLIT);
    const hurried = async (work) => {
      let ended = false;
      const ending = work.finally(() => {
        ended = true;
      });
      await until(() => flows.box.clock.advance("10s").then(() => ended));
      return ending;
    };
    api.answer = (request) =>
      api.requests.length % 3 === 0 ? { status: 429, headers: { "Retry-After": "5" } } : answer(request);
    await hurried(send());
    expect(flows.bodies("out")).to.eql(items);
    api.answer = (request) => (request.url.endsWith("offset=2") ? { status: 503 } : answer(request));
    api.requests.length = 0;
    expect((await hurried(rejection(send()))).message).to.contain("statusCode: 503");
    expect(api.requests).to.have.length(7);
  });

  it("names the cause where it would otherwise loop, stop early or leave the API", async () => {
    serve("paging=offset");
    expect(await failure("paging=offset&pagingParameter=skip")).to.contain('take the parameter "skip"');
    api.answer = () => json({ results: [1], more: true }, { Link: "<http://127.0.0.1:1/x>; rel=next" });
    expect(await failure("paging=offset"))
      .to.contain("has no list at $")
      .and.contain("results, more");
    expect(await failure("paging=cursor&pagingItems=results&pagingNext=nxt&pagingMore=more")).to.contain(
      "there is more, but not where",
    );
    expect(await failure("paging=link&pagingItems=results")).to.contain("links to http://127.0.0.1:1,");
  });

  it("keeps its place while the API is down, and says so", async () => {
    serve("paging=offset");
    const { answer } = api;
    api.answer = (request) => (request.url.endsWith("offset=2") ? { status: 503 } : answer(request));
    await flows.deploy(route(uri("paging=offset"), to("mock:out"), 'id="down"'));
    await until(async () => (await flows.box.exec("bundle:diag")).includes("statusCode: 503"));
    api.answer = answer;
    await flows.box.clock.advance("10s");
    await flows.received("out", 5);
    expect(flows.bodies("out")).to.eql(items);
  });
});
