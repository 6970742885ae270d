// Templates for FreeMarker to judge. Each line holds the cases of one subject, with " ¦ " between them.
const casesIn = (lines) => lines.flatMap((line) => line.split(" ¦ "));

export const FILES = {
  "parts/head.ftl": '<#assign fromHead = 1>head <#include "leaf.ftl">',
  "parts/leaf.ftl": "leaf ${body.name}",
  "parts/lib.ftl":
    'unseen<#assign unit = "kg"><#macro hello who>${who}${unit}</#macro><#function twice n><#return n * 2></#function>',
};

export const ORDER = {
  id: 12_345,
  price: 19.99,
  rate: 0.000_125,
  half: 2.675,
  eighth: 0.125,
  big: 9_007_199_254_740_991,
  name: "Ada Lovelace",
  text: `<a href="x">it's</a> & {é}\\\n\u0001`,
  none: null,
  "two-words": "both",
  day: "2026-03-04",
  at: "2026-03-04T15:06:07.250+01:00",
  tags: ["b", "c", "a"],
  holes: ["a", null, "b"],
  map: { z: 1, a: 2 },
  lines: [
    { sku: "x", qty: 3 },
    { sku: "y", qty: 1 },
  ],
};
export const ORDER_XML = `<order id="7"><customer>Ada &amp; Co</customer><!-- c --><line sku="a"><qty>1</qty></line>
<line sku="b"><qty>2</qty></line><empty/><p:note xmlns:p="urn:n">hi</p:note></order>`;

const EXPRESSIONS = casesIn([
  "(0.5 - 0.75)?c ¦ (2.5 * 4)?c ¦ (-0.5 * 0)?c ¦ (body.rate * body.price)?c ¦ (body.big * 0.1)?c ¦ (body.big + 0.5)?c ¦ (999999999.999999 * 999999999.999999)?c ¦ (1.50 + 1.25 - 3)?c",
  "body.id ¦ body.id?c ¦ body.price ¦ body.big ¦ body.big?c ¦ body.rate ¦ body.rate?c ¦ -body.price ¦ 0.0005 ¦ 0.0015 ¦ -0.0001 ¦ 1.10 ¦ 007 ¦ 1000000.5",
  "1 + 2 * 3 ¦ (1 + 2) * 3 ¦ 7 / 2 ¦ (1 / 3)?c ¦ (2 / 3)?c ¦ 7 % 3 ¦ -7 % 3 ¦ 7.9 % 2.9 ¦ 1 / 0 ¦ 1 % 0 ¦ (0.1 + 0.2)?c ¦ (body.price * 3)?c ¦ (body.big + 1)?c ¦ (4294967296 * 4294967296)?c ¦ 1 - -1 ¦ +3 ¦ 0 * -1",
  '"a" + 1000 ¦ 1 + "a" ¦ "a" * 2 ¦ "a" + true ¦ true ¦ true?c ¦ body ¦ body.lines ¦ body.nothing ¦ body.none ¦ nothing.at.all ¦ body["name"] ¦ body.lines[1].sku ¦ body.lines[9] ¦ body.name.first ¦ headers.who ¦ body.two\\-words',
  '(1 < 2)?c ¦ (1 > 2)?c ¦ (2 >= 2)?c ¦ (1 lt 2)?c ¦ (2 gte 3)?c ¦ (1 &lt; 2)?c ¦ (1 == 1.0)?c ¦ (1 = 2)?c ¦ ("a" != "b")?c ¦ ("1" == 1)?c ¦ ("a" < "b")?c ¦ (true == false)?c ¦ (!true || true && false)?c ¦ (false && nothing)?c ¦ (body.price == 19.99)?c ¦ (1 && true)?c',
  'body.nothing! ¦ body.none!"d" ¦ body.nothing.x!"d" ¦ (body.nothing.x)!"d" ¦ (nothing + 1)!2 ¦ nothing!1 + 2 ¦ body.nothing???c ¦ (body.nothing.x)???c ¦ body.name???c ¦ nothing!?size ¦ (nothing!)?length ¦ nothing!other!"z" ¦ (1 / 0)!"d" ¦ body.lines[9]!"d" ¦ nothing![]?size',
  'nothing?has_content?c ¦ ""?has_content?c ¦ []?has_content?c ¦ {}?has_content?c ¦ 0?has_content?c ¦ body?has_content?c ¦ nothing?default("d") ¦ nothing?if_exists ¦ nothing?exists?c ¦ nothing?cn ¦ " "?blank_to_null!"d" ¦ " a "?trim_to_null ¦ ""?empty_to_null!"d"',
  '"a\\tb\\x41\\l\\g\\a\\\\\\"" ¦ \'it\\\'s\' ¦ r"c:\\d${x}" ¦ "${body.id} of ${body.name}" ¦ "$\\{x}" ¦ "\\q" ¦ "${body.map[\\"a\\"]}" ¦ body.name[0] ¦ body.name[1..2] ¦ body.name[1..<3] ¦ body.name[4..] ¦ body.name[1..*99] ¦ body.name[0..99] ¦ body.name[99] ¦ body.name[0..<0]',
  'body.name?length ¦ body.name?upper_case ¦ body.name?lowerCase ¦ " ab cD"?cap_first ¦ " AB"?uncap_first ¦ " ab cD"?capitalize ¦ " a "?trim ¦ "a\\n"?chop_linebreak ¦ body.name?contains("da")?c ¦ body.name?starts_with("A")?c ¦ body.name?ends_with("x")?c ¦ "abab"?index_of("b") ¦ "abab"?index_of("b", 2) ¦ "abab"?last_index_of("a") ¦ "abcd"?substring(1, 3) ¦ "abcd"?substring(5) ¦ 1234?length',
  '"a"?left_pad(4) ¦ "a"?left_pad(6, "xyz") ¦ "a"?right_pad(6, "xyz") ¦ "abc"?right_pad(2) ¦ 7?left_pad(3, "0") ¦ "a.b.c"?replace(".", "$&") ¦ "aAa"?replace("a", "x", "i") ¦ "aAa"?replace("a", "$", "f") ¦ "a12"?replace(r"(\\d)", "<$1>", "r") ¦ "ab"?replace("", "-") ¦ "a,b,,"?split(",")?size ¦ "a1b22"?split(r"\\d+", "r")?join("|") ¦ "aXbx"?split("x", "i")?size ¦ "abc"?split("")?size ¦ " a  b "?word_list?join("|")',
  '"a.b.c"?keep_before(".") ¦ "a.b.c"?keep_after(".") ¦ "a.b.c"?keep_before_last(".") ¦ "a.b.c"?keep_after_last(".") ¦ "abc"?keep_after("x") ¦ "abc"?keep_before("x") ¦ "a : b"?keep_after(r"\\s*:\\s*", "r") ¦ "abc"?remove_beginning("a") ¦ "abc"?remove_ending("c") ¦ "a"?ensure_starts_with("/") ¦ "ftp://a"?ensure_starts_with("[a-z]+://", "http://") ¦ "a/"?ensure_ends_with("/")',
  '"ab"?matches("a.")?c ¦ "abc"?matches("a.")?string("y", "n") ¦ "a1b2"?matches(r"\\d")?size ¦ "k=v"?matches("(.)=(.)")?groups[2] ¦ "AB"?matches("ab", "i")?c ¦ "a1b2"?matches(r"(\\w)(\\d)")[1]?groups[1] ¦ "a"?matches("(")?c',
  'body.text?html ¦ body.text?xml ¦ body.text?xhtml ¦ body.text?rtf ¦ body.text?json_string ¦ body.text?js_string ¦ body.text?j_string ¦ body.text?c ¦ body.text?url("UTF-8") ¦ body.text?url_path("UTF-8") ¦ "/a>"?json_string ¦ ">a<"?json_string ¦ "<!-- ]]> -->"?js_string ¦ "a/b~*!()"?url("UTF-8")',
  '"12.50"?number ¦ "1e3"?number?c ¦ "-.5"?number ¦ "x"?number ¦ ""?number ¦ "1,000"?number ¦ "true"?boolean?c ¦ "yes"?boolean?c ¦ \'{"a":[1,2.50]}\'?eval_json.a[1] ¦ "a"?string ¦ true?string ¦ false?string("y", "n") ¦ true?then(1, nothing) ¦ 2?switch(1, "a", 2, "b") ¦ 3?switch(1, "a", "z") ¦ 3?switch(1, "a") ¦ "a"?nothing ¦ "a"?trim() ¦ "a"?replace("a")',
  "2.5?round ¦ (-2.5)?round ¦ (-2.5)?floor ¦ 2.1?ceiling ¦ (-2.9)?int ¦ (-3)?abs ¦ body.price?long ¦ 28?lower_abc ¦ 3?upper_abc ¦ body.id?string ¦ body.price?string.currency ¦ (-5)?string.currency ¦ 0.256?string.percent ¦ body.id?string.computer ¦ body.id?string.number",
  'body.id?string("0") ¦ body.id?string["0.00"] ¦ 5?string("000") ¦ 0.5?string("#.##") ¦ 0.5?string("#.00") ¦ 0?string("#") ¦ 0?string("#.##") ¦ 0.4?string("#") ¦ 1?string(".##") ¦ 2.5?string("0") ¦ 3.5?string("0") ¦ 2.675?string("0.00") ¦ body.half?string("0.00") ¦ body.eighth?string("0.00") ¦ 1234567.891?string(",##0.0") ¦ 1234567?string("#,####") ¦ (-5)?string("0.0;(0.0)") ¦ 5?string("\'#\'0 kg") ¦ 0.125?string("0.0%") ¦ 1234.5?string("#,##0.00;; decimalSeparator=\',\' groupingSeparator=\'.\'") ¦ 2.5?string("0;; roundingMode=halfUp") ¦ 999.9996',
  '[1, 2, 3]?size ¦ body.tags?first ¦ body.tags?last ¦ []?first!"d" ¦ body.tags?reverse?join(",") ¦ body.tags?sort?join(",") ¦ ["b", "A", "a", "B", "é", "a c", "ab"]?sort?join(",") ¦ [10, 9, 1.5]?sort?join(" ") ¦ [1, "a"]?sort?size ¦ body.lines?sort_by("qty")?first.sku ¦ []?join(",", "none") ¦ [1000, 2]?join(", ", "-", ".") ¦ body.holes?join("|") ¦ body.tags?seq_contains("b")?c ¦ [1]?seq_contains("1")?c ¦ [1, 2, 1]?seq_index_of(1, 1) ¦ [1, 2, 1]?seq_last_index_of(1) ¦ [1, 2, 3]?chunk(2, 0)[1]?join("") ¦ [3, 1, 2]?min ¦ [3, 1, 2]?max ¦ "ab"?size',
  '(1..3)?join("") ¦ (3..1)?join("") ¦ (1..<1)?size ¦ (1..!3)?join("") ¦ (5..*-2)?join("") ¦ body.tags[1..]?join("") ¦ body.tags[3..]?size ¦ body.tags[2..0]?join("") ¦ body.tags[0..*9]?size ¦ body.tags[0..9]?size ¦ ([1] + [2, 3])?join("") ¦ body.lines?filter(l -> l.qty > 1)?map(l -> l.sku)?join("") ¦ (1..9)?take_while(n -> n < 3)?size ¦ (1..4)?drop_while((n) -> n < 3)?join("")',
  'body.map?keys?join("") ¦ body.map?values?join("") ¦ body.map?size ¦ {"a": 1, "b": 2}.b ¦ ({"a": 1} + {"b": 2, "a": 3})?values?join("") ¦ body.map.constructor!"d" ¦ "a"?is_string?c ¦ 1?is_number?c ¦ body?is_hash?c ¦ body.tags?is_sequence?c ¦ body.tags?is_hash?c ¦ true?is_boolean?c ¦ body.id?is_string?c ¦ .vars["body"].id ¦ .data_model.headers.who ¦ .output_format ¦ .locale ¦ .now?is_datetime?c',
  'body.day?date("yyyy-MM-dd") ¦ body.day?date.iso?string("dd/MM/yyyy") ¦ body.day?date.xs?string.long ¦ body.day?date.iso?string.full ¦ body.day?date.iso?string.short ¦ body.day?date.iso?string.iso ¦ body.at?datetime.iso ¦ body.at?datetime.iso?string.iso ¦ body.at?datetime.xs?iso_utc ¦ body.at?datetime.iso?iso_utc_ms_nz ¦ body.at?datetime.iso?iso("Asia/Tokyo") ¦ body.at?datetime.iso?time ¦ body.at?datetime.iso?date?iso_utc ¦ body.at?datetime.iso?long?c ¦ body.at?datetime.iso?string.short_medium ¦ body.at?datetime.iso?string["iso_m_u"] ¦ 86400000?number_to_datetime?iso_utc ¦ "x"?date.iso ¦ "10:05"?time("HH:mm")?string("h a") ¦ "Mar 4, 2026"?date?string("EEE") ¦ (body.day?date.iso < "2027-01-01"?date.iso)?c ¦ body.day?string("yyyy")',
]);

export const TEMPLATES = [
  ...EXPRESSIONS.map((expression) => `\${${expression}}`),
  ...casesIn([
    "<#if body.id gt 5>a<#elseif true>b<#else>c</#if> ¦ <#if false>a<#elseif (2 > 1)>b</#if> ¦ <#if body.name>a</#if> ¦ <#if nothing??>a<#else>b</#if> ¦ <#if true>a ¦ </#if> ¦ <#nothing> ¦ ${1 ¦ ${} ¦ $ $a # <# a> <b> @ ¦ a<#-- ${no} -->b ¦ <#-- open ¦ <#noparse>${a}<#if></#noparse> ¦ <#if true><#else><#else></#if>",
    '<#list body.tags as t>${t?index}${t?counter}${t}${t?has_next?c}${t?is_first?c}${t?is_last?c}${t?item_parity}${t?item_cycle("x", "y")} </#list> ¦ <#list body.tags as t>${t_index}<#if t_has_next>,</#if></#list> ¦ <#list body.tags as t>${t}<#sep>, </#list> ¦ <#list body.tags as t><#sep>[</#sep>${t}</#list> ¦ <#list [] as t>x<#else>none</#list> ¦ <#list body.tags>(<#items as t>${t}<#sep>;</#items>)<#else>none</#list> ¦ <#list body.map as k, v>${k}=${v} </#list> ¦ <#list body.map><#items as k, v>${k}${v}</#items></#list> ¦ <#list body.map as k>${k}</#list> ¦ <#list 1..5 as n><#if n == 2><#continue></#if><#if n == 4><#break></#if>${n}</#list> ¦ <#list 1..2 as a><#list 1..2 as b>${a?counter}${b} </#list></#list> ¦ <#list nothing! as t>x</#list> ¦ <#list nothing as t>x</#list> ¦ <#list body.holes as h>${h!"-"}</#list> ¦ <#break> ¦ <#list "a1b2"?matches(r"\\d") as m>${m}</#list>',
    '<#assign a = 1 b = a + 1, c = "x">${a}${b}${c} ¦ <#assign n = 1><#assign n++><#assign n *= 5><#assign n -= 1>${n} ¦ <#assign s = "a"><#assign s += "b">${s} ¦ <#assign n++> ¦ <#assign x>a${1}b</#assign>${x?length} ¦ <#assign "a-b" = 1>${a\\-b} ¦ <#assign body = 1>${body}${.data_model.body.id} ¦ <#global g = 1><#assign g = 2>${g}${.globals.g} ¦ <#local a = 1> ¦ <#assign a = nothing> ¦ <#assign l = []><#list 1..3 as n><#assign l += [n]></#list>${l?join("")} ¦ <#assign a = 4/2/>${a}',
    '<#switch 2><#case 1>a<#case 2>b<#case 3>c<#break><#default>d</#switch> ¦ <#switch "z"><#case "a">a<#break><#default>d</#switch> ¦ <#switch 3><#case 1>a</#switch> ¦ <#switch 2><#on 1, 2>a<#on 3>b<#default>c</#switch> ¦ <#switch 1><#case "1">a</#switch> ¦ <#list 1..2 as n><#switch n><#case 1>a<#break><#case 2>b</#switch>.</#list>',
    '<@m a=1/><#macro m a b=a+1>${a}${b}</#macro> ¦ <#macro m a b>${a}${b}</#macro><@m 1 2/><@m "x", "y"/> ¦ <#macro m a>${a}</#macro><@m/> ¦ <#macro m></#macro><@m z=1/> ¦ <#macro m>[<#nested>]</#macro><@m>${body.id}</@m><@m/><@m>x</@> ¦ <#macro m n><#list 1..n as i><#nested i, i * 2></#list></#macro><@m n=2; a, b>${a}:${b} </@m> ¦ <#macro m rest...><#list rest as k, v>${k}${v}</#list></#macro><@m a=1 b=2/> ¦ <#macro m>a<#return>b</#macro><@m/>c ¦ <#macro m><#local v = 1><#nested></#macro><@m>${v!"none"}</@m> ¦ <#macro m n><#if n gt 0>${n}<@m n - 1/></#if></#macro><@m 3/> ¦ <#macro m><@m/></#macro><@m/> ¦ <@nothing/> ¦ <#macro m a="d">${a}</#macro><@m a=nothing/> ¦ <#macro m>${i!"none"}</#macro><#list 1..1 as i><@m/></#list>',
    '<#function f a b=2>x<#return a * b></#function>a${f(3)}${f(3, 3)} ¦ <#function f(n)><#if n lte 1><#return 1></#if><#return n * f(n - 1)></#function>${f(25)?c} ¦ <#function f ns...><#local s = 0><#list ns as n><#local s += n></#list><#return s></#function>${f(1, 2, 3)} ¦ <#function f></#function>${f()!"d"} ¦ <#function odd n><#return n % 2 == 1></#function>${(1..5)?filter(odd)?join("")} ¦ <#function f><#list 1..3 as n><#return n></#list></#function>${f()}',
    '<#attempt>a${nothing}<#recover>b</#attempt> ¦ <#attempt>a<#recover>b</#attempt> ¦ <#attempt>${1 / 0}<#recover>${.error?has_content?c}</#attempt> ¦ a<#stop "why"> ¦ <#compress>  a  b\n\n  c </#compress> ¦ <@compress single_line=true> a\n  b </@compress>',
    '<#include "parts/head.ftl">${fromHead} ¦ <#include "parts/head.ftl" parse=false> ¦ <#include "none.ftl"> ¦ <#include "none.ftl" ignore_missing=true>a ¦ <#include "parts/" + "leaf.ftl"> ¦ <#import "/parts/lib.ftl" as lib><@lib.hello who="A"/>${lib.twice(2)}${lib.unit}${unit!"-"} ¦ <#import "parts/lib.ftl" as lib><#assign unit = "g" in lib><@lib.hello "B"/>',
    '<#ftl output_format="XML">${body.text}${"<a>"?no_esc}${"<"?esc} ¦ <#ftl output_format="HTML">\n<#assign m><b>${"\'"}</b></#assign>${m}${m + "<"}${"${m}&"}${m?markup_string} ¦ <#ftl output_format="HTML">${"a"?html} ¦ <#ftl output_format="XML" auto_esc=false>${"<"}<#autoesc>${"<"}</#autoesc> ¦ <#outputformat "XML">${"<"}<#noautoesc>${"<"}</#noautoesc></#outputformat>${"<"} ¦ ${"a"?no_esc} ¦ <#ftl output_format="JSON">${"<"} ¦ <#ftl output_format="Nope"> ¦ <#escape x as x?xml>${"<"}${1000}<#noescape>${"<"}</#noescape></#escape> ¦ <#escape x as (x)!"-">${nothing.at.all}</#escape> ¦ <#escape x as x + "1"><#escape y as y + "2">${"a"}</#escape></#escape>',
    '<#setting number_format="0.0">${1}${"a" + 2} ¦ <#setting number_format="computer">${body.id} ¦ <#setting boolean_format="ja,nein">${true}${"nein"?boolean?c} ¦ <#setting booleanFormat="c">${false} ¦ <#setting date_format="dd.MM.yy">${"04.03.26"?date?string.iso}${body.day?date.iso} ¦ <#setting time_zone="America/New_York"><#setting datetime_format="iso">${body.at?datetime} ¦ <#setting url_escaping_charset="UTF-8">${"a b"?url} ¦ <#setting nothing="1">',
    "a\n  <#if true>\n  b\n  </#if>\nc ¦   <#if true>\nb\n</#if>\n ¦ a\n  <#if true>b</#if>  \nc ¦ <#assign a = 1>\n\n<#assign b = 2>\n\nc ¦ <#-- c -->\n\n<#macro m>\n  x\n</#macro>\n\n<@m/>\n  <@m/>  \nz ¦ [\n<#list 1..2 as n>\n  ${n}<#sep>,</#sep>\n</#list>\n] ¦ a\n  <#if true> <#if true>\nb\n </#if> </#if>\nc ¦ a\n  ${1}  <#t>\n  b  <#lt>\n  c  <#rt>\n  <#if true><#nt>\nd</#if> ¦ <#ftl strip_whitespace=false>\n <#if true>\na\n </#if>\n ¦ a\n<#switch 1>\n  <#case 1>\n    b\n    <#break>\n  <#default>\n    c\n</#switch>\nd ¦ a\n<#if false>\n  b\n<#else>\n  c\n</#if>\n ¦ a\n  <#assign x>\n  b\n  </#assign>\n${x} ¦ a\n  <#-- one\n two -->  \nb ¦ a\r\n  <#if true>\r\n  b\r\n  </#if>\r\nc ¦ \n <#ftl>\na ¦ a\n  <#list []>\nx<#items as i></#items>\n  <#else>\ny\n  </#list>\nb ¦ a\n  <#if true></#if>\n${1}<#if true>\nb</#if>",
  ]),
];

export const XML_TEMPLATES = casesIn([
  '${body.order.customer} ¦ ${body.order.@id} ¦ ${body.order.line[1].@sku} ¦ ${body.order.line?size} ¦ ${body.order.line} ¦ ${body.order} ¦ ${body.order.none} ¦ ${body.order.none[0]!"d"} ¦ ${body.order.none???c}${body.order.none?has_content?c}${body.order.empty?has_content?c} ¦ ${body.order.@none[0]???c} ¦ ${body.other?size} ¦ <#list body.order.line as l>${l.@sku}=${l.qty?number * 2} </#list> ¦ <#list body.order.customer as c>${c}</#list> ¦ ${body.order.line.qty?join("+")} ¦ <#list body.order.* as e>${e?node_name} </#list> ¦ ${body.order.**?size} ¦ <#list body.order.@@ as a>${a?node_name}=${a}</#list>',
  '${body.order.@@text} ¦ ${body.order.line[0].@@markup} ¦ ${body.order.line[0].@@nested_markup} ¦ ${body.order.@@markup} ¦ ${body.@@markup} ¦ ${body.order.customer?upper_case} ¦ ${(body.order.@id == "7")?c} ¦ ${body.order.@id?string + body.order.customer} ¦ ${body.order.customer?parent?node_name}${body.order?node_type}${body.order?root?node_name} ¦ ${body.order.line[0]?children?size} ¦ ${body.order.customer?ancestors?size} ¦ ${body["order/line[@sku=\'b\']/qty"]} ¦ ${body["count(//line)"]} ¦ ${body["//qty"]?size} ¦ ${body.order.note?size} ¦ <#ftl ns_prefixes={"n": "urn:n"}>${body.order["n:note"]}${body.order.n\\:note?node_namespace}${body["//n:note"]}${body.order["n:note"].@@markup} ¦ <#ftl ns_prefixes={"D": "urn:n"}>${body["N:order"].note} ¦ ${body.order.line?filter(l -> l.qty == "2")?size}',
]);
