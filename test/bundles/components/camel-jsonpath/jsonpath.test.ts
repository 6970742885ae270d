import { expect } from "chai";
import { compileJsonPath } from "../../../../bundles/components/camel-jsonpath/compile.ts";
import { parseJson } from "../../../../bundles/libraries/json/index.ts";
import { to, useFlows } from "../../../support/flows.ts";
import { rejection } from "../../../support/index.ts";

const SHOP = `{"kind":"shop","limit":10,"owner":{"first-name":"Ana","age":40},"items":[
  {"id":9007199254740993,"name":"Tea","price":8.5,"tags":["hot","leaf"],"code":"7"},
  {"id":9007199254740992,"name":"Salt","price":12,"tags":[],"note":null},
  {"id":3,"name":"Rice","price":20,"tags":["leaf"]}]}`;

describe("JSONPath", () => {
  for (const [path, expected] of Object.entries({
    "$.owner.first-name": "Ana",
    "owner['first-name']": "Ana",
    "$.['items'].[-1].name": "Rice",
    "$.nothing.here": undefined,
    "$.constructor": undefined,
    "$.items[*].name": ["Tea", "Salt", "Rice"],
    "$..price": [8.5, 12, 20],
    "$.items[0,2].name": ["Tea", "Rice"],
    "$.items[1:].name": ["Salt", "Rice"],
    "$.owner['age','none']": { age: 40 },
    "$.items.length()": 3,
    "$..items.length()": 3,
    "$..price.sum()": 40.5,
    "$.owner.keys()": ["first-name", "age"],
    "$[?(@.kind == 'shop')].limit": [10],
    "$.owner[?(@.age > 50)]": [],
    "$..[?(@.price > 15)].name": ["Rice"],
    "$.items[?(@.price < $.limit)].name": ["Tea"],
    "$.items[?(@.id == 9007199254740993)].name": ["Tea"],
    "$.items[?(@.code == 7)].name": ["Tea"],
    "$.items[?(@.note)].name": ["Salt"],
    "$.items[?(!@.note && (@.price<9 || @.price>=20))].name": ["Tea", "Rice"],
    "$.items[?(@.name =~ /.*A.*/i)].name": ["Tea", "Salt"],
    "$.items[?(@.name nin ['Tea', \"Rice\"])].name": ["Salt"],
    "$.items[?('hot' in @.tags)].name": ["Tea"],
    "$.items[?(@.tags empty true)].name": ["Salt"],
    "$.items[?(@.tags.length() == 1)].name": ["Rice"],
    "$.items[?(@.tags anyof ['hot', 'x'])].name": ["Tea"],
    "$.items[0].tags[?(@ == 'leaf')]": ["leaf"],
  }))
    it(path, () => expect(compileJsonPath(path).read(parseJson(SHOP))).to.deep.equal(expected));

  it("says what is wrong with a path", () => {
    expect(() => compileJsonPath("$.a[?(@.b > )]")).to.throw("a path or a value is expected at character 12");
    expect(() => compileJsonPath("$.a.lenght()"))
      .to.throw("no function")
      .with.property("hint", 'Did you mean "length"?');
  });
});

describe("the jsonpath language", () => {
  const flows = useFlows();

  it("filters, in the short form too, and splits", async () => {
    const send = await flows.through(`<filter><jsonpath>owner.age > 30</jsonpath>
      <split><jsonpath writeAsString="true">$.items[?(@.price &lt; 9)]</jsonpath>${to("mock:part")}</split></filter>`);
    await send(SHOP);
    await send(SHOP.replace("40", "20"));
    expect(flows.bodies("part")).to.deep.equal([
      '{"id":9007199254740993,"name":"Tea","price":8.5,"tags":["hot","leaf"],"code":"7"}',
    ]);
  });

  it("takes a header's value as data, whatever it holds", async () => {
    const send = await flows.through(
      "<setBody><jsonpath>$.items[?(@.name == '${header.name}' &amp;&amp; @.price > ${header.least})].price</jsonpath></setBody>",
    );
    expect((await send(SHOP, { name: "Salt", least: "11" })).body).to.deep.equal([12]);
    expect((await send(SHOP, { name: "x' || @.name != 'x", least: "1" })).body).to.deep.equal([]);
  });

  it("fails on a missing path unless that is allowed", async () => {
    expect(
      (await rejection((await flows.through("<setBody><jsonpath>$.none</jsonpath></setBody>"))(SHOP))).message,
    ).to.contain("nothing at $.none");
    expect(
      (await (await flows.through('<setBody><jsonpath suppressExceptions="true">$.none</jsonpath></setBody>'))(SHOP))
        .body,
    ).to.equal(null);
  });
});
