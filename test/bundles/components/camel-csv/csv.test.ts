import { expect } from "chai";
import { QUICK, route, to, useFlows } from "../../../support/flows.ts";
import { rejection, until } from "../../../support/index.ts";

describe("the csv data format", () => {
  const flows = useFlows();

  it("reads a doubled quote, and writes the same row", async () => {
    const send = await flows.through(`<unmarshal><csv/></unmarshal>${to("mock:rows")}<marshal><csv/></marshal>`);
    expect((await send('7,"24"" screen, black"')).body).to.equal('7,"24"" screen, black"\r\n');
    expect(flows.bodies("rows")).to.deep.equal([[["7", '24" screen, black']]]);
  });

  it("takes quotes as data when quoting is off", async () => {
    const send = await flows.through('<unmarshal><csv delimiter="\\t" quoteDisabled="true"/></unmarshal>');
    expect((await send('1\t"Best" tea')).body).to.deep.equal([["1", '"Best" tea']]);
  });

  for (const lazy of [true, false]) {
    it(`gives Simple the columns of a typed file in any letter case (lazyLoad=${lazy})`, async () => {
      const row = `<setBody><simple>\${body[sku]}|\${body.name}|\${body[other]}</simple></setBody>${to("mock:rows")}`;
      const send = await flows.through(
        `<unmarshal><csv useMaps="true" lazyLoad="${lazy}"/></unmarshal><split streaming="true"><simple>\${body}</simple>${row}</split>`,
      );
      await send('SKU, Name\nA-1, Café\nB-2,"Tea, green"\n');
      expect(flows.bodies("rows")).to.deep.equal(["A-1|Café|", "B-2|Tea, green|"]);
    });
  }

  it("lets streamed rows be logged, and replies with no body once they are split", async () => {
    const split = `<split streaming="true"><simple>\${body}</simple>${to("mock:rows")}</split>`;
    const send = await flows.through(
      `<unmarshal><csv lazyLoad="true"/></unmarshal><log message="Got \${body}"/>${split}${split}`,
    );
    expect((await send("a,b")).body).to.equal(null);
    expect(flows.bodies("rows")).to.deep.equal([
      ["a", "b"],
      ["a", "b"],
    ]);
  });

  describe("rows of totals and units", () => {
    const sheet = "sku;name;price\n;;EUR\nA-1;Tea;4,50\nTotal;Oil;2,00\nSumme:;;1.206,50 €\n";
    const skusWith = async (options) =>
      (await (await flows.through(`<unmarshal><csv useMaps="true" ${options}/></unmarshal>`))(sheet)).body.map(
        ({ sku }) => sku,
      );

    it("are refused with their line and the way out", async () => {
      const { at, message, hint } = await rejection(skusWith(""));
      expect([at.line, message]).to.deep.equal([
        2,
        "The CSV cannot be read: the row looks like one of units, not of data.",
      ]);
      expect(hint).to.include("totalsAndUnits");
    });

    it("can be put aside", async () => {
      expect(await skusWith('rejectUri="mock:bad"')).to.deep.equal(["A-1", "Total"]);
      expect(flows.bodies("bad")).to.deep.equal([";;EUR", "Summe:;;1.206,50 €"]);
    });

    it("can be skipped", async () => expect(await skusWith('totalsAndUnits="SKIP"')).to.deep.equal(["A-1", "Total"]));

    it("can be kept", async () =>
      expect(await skusWith('totalsAndUnits="KEEP"')).to.deep.equal(["", "A-1", "Total", "Summe:"]));
  });

  it("knows a row of units in which dashes stand for none", async () => {
    const send = await flows.through('<unmarshal><csv useMaps="true" totalsAndUnits="SKIP"/></unmarshal>');
    expect((await send("sku,price,qty\n-,$,-\nA,4,1\n-,-,-")).body.map(({ sku }) => sku)).to.deep.equal(["A", "-"]);
  });

  it("names a header of two rows and a Markdown fence as the cause, even where bad rows are put aside", async () => {
    const send = await flows.through('<unmarshal><csv skipHeaderRecord="true" rejectUri="mock:bad"/></unmarshal>');
    expect((await rejection(send("Article,,Stock\nsku,name,qty\nA,Tea,4"))).message).to.contain(
      "header seems to have two rows",
    );
    expect((await rejection(send("```csv\nsku,qty\nA,4\n```\n"))).message).to.contain("Markdown fence");
    expect((await send("sku,,qty\nA,Tea,4\nB,Oil,5")).body).to.have.length(2);
  });

  it("skips the upper row of a header whose lower one has the stated names", async () => {
    const send = await flows.through(
      '<unmarshal><csv useMaps="true" skipHeaderRecord="true" header="sku,name,qty"/></unmarshal>',
    );
    expect((await send("Article,,Stock\nSKU,Name,Qty\nA,Tea,4")).body).to.deep.equal([
      { sku: "A", name: "Tea", qty: "4" },
    ]);
  });

  it("finds a stated column that the file spells in words", async () => {
    const send = await flows.through(
      '<unmarshal><csv useMaps="true" skipHeaderRecord="true" header="sku,valid_from"/></unmarshal>',
    );
    expect((await send("Valid From,SKU\n2027-01-15,A-1")).body).to.deep.equal([
      { valid_from: "2027-01-15", sku: "A-1" },
    ]);
  });

  it("keeps formulas as text, and numbers as numbers", async () => {
    const send = await flows.through("<marshal><csv/></marshal>");
    expect((await send([["=1+2", "@SUM(A1)", "-2+3", "-2.5", -3, 2n ** 70n, null]])).body).to.equal(
      "'=1+2,'@SUM(A1),'-2+3,-2.5,-3,1180591620717411303424,\r\n",
    );
  });

  it("writes objects under one set of columns", async () => {
    const send = await flows.through('<marshal><csv writeHeader="true" recordSeparator="\\n"/></marshal>');
    expect(
      (
        await send([
          { a: 1, b: 2 },
          { b: 3, c: 4 },
        ])
      ).body,
    ).to.equal("a,b,c\n1,2,\n,3,4\n");
    expect((await rejection(send("text"))).message).to.contain("a row or a list of rows");
  });

  it("finds the stated columns in any letter case, and writes no blank row in their place", async () => {
    const send = await flows.through(
      '<unmarshal><csv useMaps="true"/></unmarshal><marshal><csv header="sku,qty"/></marshal>',
    );
    expect((await send("SKU,Qty\nA1,5\n")).body).to.equal("sku,qty\r\nA1,5\r\n");
    expect((await rejection(send("Article,Count\nA1,5\n"))).message).to.contain("none of the columns sku, qty");
  });

  it("streams a file with line breaks in its fields, and rejects bad rows with file and line", async () => {
    const rows = Array.from({ length: 12_000 }, (_, index) => `${index},"Größe ${index}\nsecond line"`);
    rows[9000] = "9000,too,many";
    flows.write({ "rows/big.csv": `id,address\n${rows.join("\n")}\n` });
    await flows.deploy(
      route(
        `file:rows?${QUICK}`,
        `<unmarshal><csv useMaps="true" lazyLoad="true" rejectUri="mock:bad"/></unmarshal>
      <split streaming="true"><simple>\${body}</simple>${to("mock:row")}</split>`,
      ),
    );
    await until(() => flows.exists("rows/.camel/big.csv"));
    expect(flows.bodies("row")).to.have.length(11_999);
    expect(flows.bodies("row").filter(({ id, address }) => address !== `Größe ${id}\nsecond line`)).to.deep.equal([]);
    const [{ body, headers }] = flows.box.mock("bad").received;
    expect(body).to.equal("9000,too,many");
    expect(headers).to.include({
      CamelCsvFile: "big.csv",
      CamelCsvLine: 18_002,
      CamelCsvReason: "the row has 3 fields and the header has 2",
    });
  });

  it("parks a file with a bad row or a wrong charset at once, and names the cause", async () => {
    flows.write({ "strict/short.csv": "a,b\n1,2\n3\n", "strict/ansi.csv": Buffer.from("a,b\nGröße,2\n", "latin1") });
    await flows.deploy(route(`file:strict?${QUICK}`, '<unmarshal><csv useMaps="true"/></unmarshal>'));
    await until(() => flows.list("strict/.parked").length === 4);
    const parked = await flows.box.exec("file:parked");
    expect(parked)
      .to.contain("short.csv:3: The CSV cannot be read: the row has 1 field")
      .and.contain("charset=windows-1252")
      .and.contain("1 try");
  });

  it("turns a streamed file into XML named after its header", async () => {
    flows.write({ "articles/a.csv": Buffer.from("Article No|Price (\x80)|Price ($)\n7|1 < 2|\x80\n", "latin1") });
    await flows.deploy(
      route(
        `file:articles?${QUICK}&charset=windows-1252`,
        `<unmarshal><csv useMaps="true" lazyLoad="true"/></unmarshal>
      <marshal><jacksonXml rootName="articles" itemName="article"/></marshal>${to("file:converted?fileName=${file:name.noext}.xml")}`,
      ),
    );
    await until(() => flows.exists("converted/a.xml"));
    expect(flows.read("converted/a.xml")).to.equal(
      "<articles><article><Article_No>7</Article_No><Price>1 &lt; 2</Price><Price_2>€</Price_2></article></articles>",
    );
  });
});
