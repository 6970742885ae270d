import {
  block,
  element,
  flow,
  language,
  mock,
  setBody,
  setHeader,
  setProperty,
  setVariable,
  simple,
  tokenize,
} from "./writing.ts";

const HEADERS = {
  name: "Ann Lee",
  n: 7,
  digits: "12",
  price: 2.5,
  blank: " ",
  empty: "",
  yes: true,
  list: ["b", "a", "b"],
  map: { k: "v", deep: { x: 1 } },
  "x.y": "dotted",
  csv: "a,b,c",
  CamelFileName: "in/order.v2.tar.gz",
  at: 1700000000000,
};
const TEXT = { body: "Hello big World", headers: HEADERS };
const LIST = { body: [3, 1, 2], headers: HEADERS };

/** The headers are removed, since only the value is in question. */
const evaluated = (id, expression, messages, more) =>
  flow(
    id,
    [
      setVariable("v", "var"),
      setProperty("p", "prop"),
      block("setBody", expression),
      element("removeHeaders", { pattern: "*" }),
    ],
    messages,
    more,
  );
const lines = (text) => text.trim().split(/\s*\n\s*/);
const simples = (message, text, more) =>
  lines(text.replaceAll("#{", "${")).map((one) => evaluated(`simple ${one}`, simple(one), [message], more));

// `#{` stands for `${`, which would be JavaScript's here.
const functions = [
  ...simples(
    TEXT,
    String.raw`
    #{body} #{bodyAs(String)} #{mandatoryBodyAs(String)} #{bodyOneLine} #{originalBody}
    #{header.name} #{headers.NAME} #{header[x.y]} #{header.x.y} #{header:n} #{header.none}|
    #{headerAs(digits,Integer)} #{headerAs(n,String)} #{variableAs(v,String)}
    #{variable.v} #{variables.size} #{exchangeProperty.p}
    #{header.list[0]} #{header.list[last]} #{header.list[last-1]} #{header.list.size()} #{header.map[deep][x]}
    #{header.list} #{header.map}
    #{body.length()} #{body.substring(1,3)} #{body.toUpperCase()} #{body.replace('l','L')} #{body.split(' ')[1]}
    #{header.none?.length()}
    #{header.n}++
    #{header.digits}--
    #{file:name} #{file:name.ext} #{file:name.ext.single} #{file:name.noext} #{file:name.noext.single} #{file:onlyname} #{file:onlyname.noext}
    #{date:header.at:yyyy-MM-dd'T'HH:mm:ss.SSS}
    #{date:header.at+1h30m:EEE d MMM yy h:mm a}
    #{date-with-timezone:header.at:Asia/Tokyo:HH:mm XXX}
    #{properties:word} #{properties:none:fallback} #{propertiesExist:word} #{propertiesExist:!word}
    #{type:org.apache.camel.Exchange.FILE_NAME} #{type:org.apache.camel.Exchange.CONTENT_TYPE} #{type:java.lang.Integer.MAX_VALUE}
    #{bean:tools.shout} #{bean:tools?method=shout}
    a\tb\nc\}
    #{abs(-5)}
    #{ceil(#{header.price})} #{floor(2.7)}
    #{sum(1,2,#{header.n})} #{max(5,10,3)} #{min(5,10,3)}
    #{capitalize('hello big world')} #{uppercase()} #{lowercase(#{header.name})}
    #{trim('  a ')}|#{normalizeWhitespace(' a   b ')}|
    #{length()} #{length(#{header.name})}
    #{size()} #{size(#{header.list})} #{size(#{header.map})} #{size(#{header.none})}
    #{concat(#{header.name})}
    #{concat(#{header.name},#{header.n},_)}
    #{substring(2)}|#{substring(-2)}|#{substring(1,2)}|#{substring(1,-2)}|#{substring(1,1,#{header.name})}
    #{substringBefore('big')}|#{substringAfter('big')}|#{substringBefore(#{header.name},' ')}|#{substringAfter('none')}|
    #{substringBetween('Hello','World')}|#{substringBetween(#{header.name},'A','e')}
    #{replace(l,L)}|#{replace('big ',&empty;)}|#{replace(A,a,#{header.name})}
    #{contains('WORLD')} #{contains(#{header.name},'x')}
    #{pad('Hi',5)}|#{pad('Hi',-5)}|#{pad(#{header.n},-3,'0')}|#{pad(#{header.name},2)}
    #{quote()} #{quote(#{header.n})} #{unquote('"a"')} #{unquote(#{header.name})}
    #{safeQuote(#{header.name})} #{safeQuote(#{header.n})} #{safeQuote(#{header.yes})}
    #{hash(#{body})}
    #{hash(#{body},SHA3-256)}
    #{hash(#{body},MD5)}
    #{isEmpty(#{header.blank})} #{isEmpty(#{header.empty})} #{isEmpty(#{header.none})} #{isEmpty()} #{isEmpty(#{header.list})}
    #{isAlpha()} #{isAlpha('ab')} #{isNumeric(#{header.digits})} #{isNumeric(#{header.price})} #{isAlphaNumeric('a1')} #{isNumeric(#{header.empty})}
    #{not(#{header.n} > 5)} #{not(#{header.yes})}
    #{kindOfType()} #{kindOfType(#{header.n})} #{kindOfType(#{header.list})} #{kindOfType(#{header.yes})} #{kindOfType(#{header.none})}
    #{convertTo(#{header.digits},Double)}
    #{val(42)}
    #{average(10,20,30)}
    #{iif(#{header.n} > 5,big,small)}
    #{iif(#{header.n} > 9,#{body},#{header.name})}
    #{header.n > 9 ? 'A' : #{header.n > 5 ? 'B' : 'C'}}
    #{header.blank} ?: #{header.none} ?: 'last'
    #{trim()} ~> #{replace('Hello','Hi',$param)} ~> #{split($param,' ')} ~> #{size($param)}
    #{sort(#{header.list},false)}
    #{assert(#{header.n} == 7,'no')}
    #{list(1,a,#{header.n})}
    #{map(a,1,b,#{header.n})}
    #{newEmpty(list)}
    #{range(1,4)}
    #{range(3)}
    #{split(#{header.csv},',')}
    #{split(' ')}
    #{distinct(#{header.list})}
    #{reverse(#{header.list})}
    #{reverse(1,2,3)}
    #{sort(#{header.list},true)}
    #{join('-','>',#{header.list})}
    #{toJson(#{header.map})}
    #{toJson(#{header.list})}
    #{header.none} ?: 'other'
    #{header.name} ?: 'other'
    #{header.empty} ?: #{header.n}
    #{header.n > 5 ? 'big' : 'small'}
    #{header.n} > 5 ? 'big' : 'small'
    #{body} ~> #{uppercase()} ~> #{substringBefore(' ')}
    #{header.none} ?~> #{uppercase()}
    Is it #{header.n} ? yes : no
  `,
  ),
  ...simples(
    LIST,
    String.raw`
    #{body}!
    #{join()}
    #{skip(1)}
    #{collate(2)}
    #{sum(#{body})}
    #{sort()}
    #{length()}
    #{toJsonBody}
    #{forEach(#{body},'n#{body}')}
    #{filter(#{body},#{body} > 1)}
  `,
  ),
  ...simples({ body: "<a><b>1</b></a>" }, "#{xpath(/a/b/text())}"),
  ...simples({ body: '{"a":[1]}' }, "#{prettyBody}", { differs: "Pretty printing" }),
  ...simples(TEXT, "#{average(10,20,31)}", { differs: "Numbers in Simple" }),
  ...simples(
    TEXT,
    "#{bodyType}\n#{iif(#{header.n} > 5,'big','small')}\n#{sort(#{header.list})}\n#{kindOfType(#{header.map})}",
    { differs: "Simple's functions against their manual" },
  ),
  evaluated("in, of a number among texts", simple("${header.n} in 'a,7'", { resultType: "Boolean" }), [TEXT], {
    differs: "Numbers in Simple",
  }),
  ...simples(
    TEXT,
    "#{nosuch}\n#{header.list[9]}\n#{body.nosuch()}\n#{properties:none}\n#{body\n#{throwException('no')}\n#{assert(#{header.n} == 1,'no')}",
    { fails: true },
  ),
  ...["Integer", "Boolean", "Double", "String"].map((resultType) =>
    evaluated(
      `simple as ${resultType}`,
      simple(resultType === "Boolean" ? "${header.n} == 7" : "${header.digits}", { resultType }),
      [TEXT],
    ),
  ),
  evaluated("simple with trim off", simple(" ${body} ", { trim: false }), [TEXT]),
  evaluated("constant", language("constant", " ${body} "), [TEXT]),
  evaluated("constant as Integer", language("constant", "007", { resultType: "Integer" }), [TEXT]),
  evaluated("header", language("header", "LIST"), [TEXT]),
  evaluated("header that is a property", language("header", "p"), [TEXT]),
  evaluated("exchangeProperty", language("exchangeProperty", "p"), [TEXT]),
  evaluated("variable", language("variable", "v"), [TEXT]),
  evaluated("language", language("language", "${body}", { language: "simple" }), [TEXT]),
  ...["{{word}}", "{{none:fallback}}", "{{nested}}", "{{!yes}}", "{{?none}}x", "{{token}}"].map((text) =>
    evaluated(`placeholder ${text}`, language("constant", text), [TEXT]),
  ),
];

const tokens = [
  [",", {}],
  [",", { skipFirst: true }],
  [",", { group: 2 }],
  [",", { group: 2, groupDelimiter: "+" }],
  ["\\n", {}],
  ["[,;]", { regex: true }],
  ["[", { endToken: "]" }],
  ["[", { endToken: "]", includeTokens: true }],
  [",", { source: "header:csv" }],
].map(([token, attributes]) =>
  flow(
    `tokenize ${token} ${JSON.stringify(attributes)}`,
    block("split", tokenize(token, attributes), mock()),
    ["a,b;c,d,e", "a,,b,", ",a", "x\ny\n\nz\n", "[a] b [c]", " a , b "].map((body) => ({
      body,
      headers: { csv: "h,i" },
    })),
  ),
);

const noParts = [
  flow(
    "tokenize in groups, skipping the only part",
    block("split", tokenize(",", { group: 2, skipFirst: true }), mock()),
    ["head"],
    { differs: "`tokenize` with nothing to cut" },
  ),
  flow("tokenize no body", block("split", tokenize(","), mock()), [{ body: null }], {
    differs: "`tokenize` with nothing to cut",
  }),
  flow("tokenize in groups, skipping the first", block("split", tokenize(",", { group: 2, skipFirst: true }), mock()), [
    "head,a,b,c",
  ]),
];

const ORDER = `<order id="7" xmlns:p="urn:p"><item sku="a" n="2">Tea</item><item sku="b" n="3.5"> Rye &amp; oat </item><p:note>hi</p:note><!--c--><empty/></order>`;
const XPATHS = lines(`
  /order/@id
  /order/item[2]
  //item[@n > 3]/@sku
  //item[last()]/text()
  count(//item)
  sum(//@n)
  sum(//@n) div 0
  round(-2.5)
  7 mod -2
  normalize-space(//item[2])
  concat(//item[1], '-', /order/@id)
  substring('12345', 1.5, 2.6)
  translate(//item[1], 'Tea', 'tE')
  string-length(//item[2])
  local-name(//*[namespace-uri() = 'urn:p'])
  name(/order/*[3])
  //item[1]/following-sibling::*[1]/@sku
  //item[2]/ancestor::*/@id
  //none
  //item = 'Tea'
  //item != 'Tea'
  boolean(//empty)
  number('x')
  starts-with(//item[1], 'T') and not(//none)
  in:header('wanted')
  //item[@sku = $wanted]
`);
const ordered = [{ body: ORDER, headers: { wanted: "b" } }];
const xpaths = [
  ...XPATHS.map((path) =>
    flow(`xpath ${path}`, block("setBody", language("xpath", path, { resultType: "String" })), ordered),
  ),
  ...["//item", "//none", "//item = 'Tea'", "count(//none)", "/order/@id = 7", "//empty", "string(//empty)"].map(
    (path) => flow(`xpath predicate ${path}`, block("filter", language("xpath", path), mock()), ordered),
  ),
  ...["//item", "//item/text()", "//none"].map((path) =>
    flow(
      `xpath split ${path}`,
      block("split", language("xpath", path), element("convertBodyTo", { type: "String" }), mock()),
      ["<o><item sku='a'>1</item><item sku='b'><i/>&lt;</item></o>"],
    ),
  ),
  ...["Integer", "Double", "Boolean"].map((resultType) =>
    flow(`xpath as ${resultType}`, block("setBody", language("xpath", "/order/@id", { resultType })), ordered),
  ),
  flow(
    "xpath in a header",
    [element("setHeader", { name: "id" }, language("xpath", "/order/@id")), setHeader("id", "<${header.id}>")],
    ordered,
  ),
  flow(
    "xpath with a namespace",
    `<setBody><xpath resultType="String">//q:note<namespace key="q" value="urn:p"/></xpath></setBody>`,
    ordered,
  ),
  flow("xpath of a header", block("setBody", language("xpath", "/a", { source: "header:doc", resultType: "String" })), [
    { body: "x", headers: { doc: "<a>1</a>" } },
  ]),
  flow("an attribute as text", block("split", language("xpath", "//@sku"), setBody("<${body}>"), mock()), ordered, {
    differs: "An XML attribute or comment as text",
  }),
  flow("xpath of malformed XML", block("setBody", language("xpath", "/a")), ["<a>"], { fails: true }),
  flow("tokenize XML", block("split", tokenize("item", { xml: true }), mock()), [
    '<o><item sku="a">1</item> <item sku="b"><i/></item><item/></o>',
  ]),
];

export const LANGUAGE_CASES = [...functions, ...tokens, ...noParts, ...xpaths];
