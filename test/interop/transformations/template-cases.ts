// Templates, each of which is filled from one message.

export const MESSAGE = {
  headers: {
    name: "Ada",
    count: 3,
    empty: "",
    no: false,
    zero: 0,
    nothing: null,
    "x-id": "7",
    markup: `<a href="x/y">&'=\``,
  },
  body: {
    id: 17,
    price: 2.5,
    customer: { name: "Bo", tags: ["new", "vip"] },
    none: [],
    lines: [
      { sku: "A", quantity: 2 },
      { sku: "B", quantity: 5 },
      { sku: "C", quantity: 1 },
    ],
  },
};

/** What templates include. */
export const FILES = {
  "part.vm": "[$headers.name #set($fromPart = 1)#macro(partMacro)m#end]\n",
  "stops.vm": "a#break b",
  "line.mustache": "{{sku}}x{{quantity}}",
};

export const VELOCITY = [
  // References
  "$headers.name ${headers.name}s $!headers.name $!{headers.name}.",
  "$missing ${missing} [$!missing] [$!{missing}] $headers.missing $headers.missing.more $headers.nothing",
  "$headers.name.toUpperCase() $headers.name.length() $headers.name.substring(1, 2) $headers.name.unknown()",
  "$body.customer $body.lines $body.price $body.none",
  "$body.lines[0].sku $body.lines[-1].sku $body['id'] $body.lines.get(1).sku $body.get('id') $headers['x-id']",
  "$body.lines.size() $body.lines.isEmpty() $body.lines.empty $body.lines.size $body.customer.keySet() $headers.name.empty",
  "$headers.name. $headers.name.$headers.count $headers.name-x $headers.name_x $headers.name(",
  "${missing|'other'} ${headers.empty|'other'} ${headers.name|'other'} ${headers.zero|$headers.count}",
  "$ $$ $1.50 $$headers.count US$ {a} $-",
  "\\$headers.name \\\\$headers.name \\\\\\$headers.name \\$missing \\\\$missing \\$!missing \\$!headers.name \\${headers.name}",
  "a\\b \\\\ c\\ \\#if(x) \\#end \\#foo \\\\#if(true)y#end",
  "# #1 #fff #{a} a#b color:#ABC; #unknown(1) &#160; #endless",
  "$headers.name.replaceAll('[aeiou]', '_') $headers.name.split('d')[1] $headers.name.equals('Ada') $headers.name.charAt(0)",
  '$headers.name.substring($headers.count - 2) $headers.name.concat("-$body.id") $body.id.toString().length()',
  "$body.lines[7]",
  "$headers.name.substring(9)",
  // Comments and raw text
  "a ## gone\nb #* gone\n too *# c #** doc *#d",
  "## first\n  ## second\nx\n#* block *#\ny",
  "#[[ $headers.name #if( ]]# after",
  // Assignment and arithmetic
  "#set($a = 7)#set($b = $a / 2)$b #set($b = $a % 4)$b #set($b = $a * 1.5)$b #set($b = 1.5 + 1.5)$b #set($b = -$a)$b",
  "#set($a = 1 + 2 * 3 - (4 - 1))$a #set($a = 5 / 0)$a #set($a = 7.0 / 2)$a #set($a = -7 / 2)$a #set($a = 1e3)$a",
  "#set($a = 2147483647 + 1)$a #set($a = 9007199254740993 + 2)$a #set($a = 3000000000 * 3000000000)$a",
  "#set($a = 'x' + 1)$a #set($a = $headers.name + ' ' + $body.id)$a #set($a = 'x' + $missing)$a #set($a = 1 + $missing)$a",
  "#set($a = $headers['x-id'] * 2)$a #set($a = $headers['x-id'] + 2)$a #set($a = $headers.name - 2)$a",
  "#set($a = 1)#set($a = $missing)$a",
  '#set($s = "Hi $headers.name, ""you"" #if(true)y#end")$s #set($s = \'it\'\'s $raw\')$s #set($s = "a\\nb \\u0041")$s',
  "#set($l = [1, 'a', $body.id, [2]])$l #set($r = [3..1])$r #set($m = {'a': 1, 'b': [true]})$m $m.b[0] #set($e = {})$e",
  "#set($m = {})#set($m.a = 1)#set($m['b'] = 2)$m.put('c', 3) $!m.put('c', 4) $m $m.remove('a') $m.size()",
  "#set($l = [])#set($ok = $l.add('x'))$l.add('y') $l #set($l[0] = 'z')$l $l.contains('y') $l.addAll([1]) $l.remove(0) $l",
  "#set( ${a} = true )$a #{set}($b=!$a)$b #set ($c = $a && !$b)$c",
  "#set($a = $body.price * $body.lines[0].quantity)$a #set($a = 0.1 + 0.2)$a #set($a = 10 - 3)$a",
  // Conditions
  "#if($headers.name)a#end#if($headers.empty)b#end#if($headers.no)c#end#if($headers.zero)d#end#if($body.none)e#end#if($missing)f#end#if('false')g#end#if({})h#end",
  "#if($headers.count > 5)a#elseif($headers.count >= 3)b#{else}c#end #if(false)a#{else}b#{end}.",
  "#if($headers['x-id'] == 7)a#end#if('7' == $headers['x-id'])b#end#if($missing == $other)c#end#if($missing != '')d#end#if(2 == 2.0)e#end#if(true == 'true')f#end",
  "#if($headers.count gt 2 and not $headers.no or false)a#end#if($headers.count ne 3 || 1 le 1)b#end#if(!$missing)c#end",
  "#if($headers['x-id'] < 10)a#end#if('a' < 'b')b#end#if($missing < 1)c#end#if($missing >= 1)d#end#if('10' < '9')e#end",
  "#if($!headers.name && $!headers.name != '')a#end #if (!$missing)b#end",
  "#if(true)open",
  "#end",
  "#set($a = )",
  // Loops
  "#foreach($line in $body.lines)$foreach.count/$foreach.index $line.sku#if($foreach.hasNext), #end#end $line",
  "#foreach($i in [1..3])$foreach.first-$foreach.last-$foreach.hasNext() #end",
  "#foreach($i in [1..2])#foreach($j in [1..2])$foreach.parent.count.$foreach.count:$foreach.topmost.index #end#end",
  "#foreach($v in $body.customer)$v;#end #foreach($e in $body.customer.entrySet())$e.key=$e.getValue() $e;#end",
  "#foreach($i in $missing)a#end#foreach($i in 'text')b#end#foreach($i in $body.none)c#{else}none#end",
  "#foreach($i in [1..5])#if($i == 3)#break#end$i#end after #stop gone",
  "#foreach($i in [1..2])#foreach($j in [1..3])#if($j == 2)#break($foreach.parent)#end$i$j#end#end.",
  "#set($i = 'outer')#foreach($i in [1, $missing, 2])$i #end$i",
  // Space around directives
  "a\n#set($x = 1)\nb\n  #set($x = 2)  \nc #set($x = 3)\nd\n#set($x = 4) e\n",
  "<l>\n  #foreach($line in $body.lines)\n  <i>$line.sku</i>\n  #end\n</l>\n",
  "<l>\r\n\t#if(false)\r\n\ta\r\n\t#elseif(true)\r\n\tb\r\n\t#else\r\n\tc\r\n\t#end\r\n</l>",
  "a #if(true)\n b\n #end\nc #if(true) d #end\ne\n  #if(true)f#end\ng",
  "  #if(true)a\n  #end b\n#if(true)\nc#end\nd",
  "#if(true)#if(true)\na\n#end#end\nb\n#set($a = 1)#set($b = 2)\nc\n #set($a = 1) #set($b = 2)\nd",
  "#if(true) ## why\na\n#end ## done\nb\n  #set($a = 1) ## note\nc",
  '{\n  "a": [\n    #foreach($t in $body.customer.tags)\n    "$t"#if($foreach.hasNext),#end\n    #end\n  ]\n}',
  "#if(false)a#else\nb\n#end\n#if(false)\na#else b\n#end\nc\n  #if(false)\n  #end  ",
  "x\n  #foreach($i in [1..2])$i#end\n  #foreach($i in [1..2])$i\n  #end\ny",
  // Macros, blocks and other files
  "#macro(row $a $b)[$a|$b]#end#row(1 'x') #row($body.id, \"$headers.name\") #row(1) #row() $a",
  "#later(2)#macro(later $n)#if($n > 0)$n#set($m = $n - 1)#later($m)#end#end",
  "#macro(greet $who = 'you')\n  Hi $who\n#end\n#greet()\n  #greet('me')\nend #greet\n",
  "#macro(wrap $tag)<$tag>$bodyContent</$tag>#end#@wrap('b')x$headers.count#end",
  "#macro(change $a)#set($a = 2)#set($b = 3)#end#set($a = 1)#change($a)$a $b",
  "#macro(forever)#forever()#end#forever()",
  "#define($block)Hi $who#end#set($who = 'A')$block #set($who = 'B')$block",
  "#parse('part.vm')$fromPart #partMacro()\n  #parse(\"part.vm\")\n#include('part.vm')\n#parse('stops.vm')c",
  "#parse('absent.vm')",
];

export const MUSTACHE = [
  "{{headers.name}} {{body.customer.name}} {{body.price}} [{{missing}}] [{{headers.nothing}}] {{headers.no}} {{headers.zero}}",
  "{{headers.markup}} {{{headers.markup}}} {{&headers.markup}}",
  "{{#body.lines}}{{sku}}={{quantity}} for {{headers.name}};{{/body.lines}}",
  "{{#body.customer.tags}}<{{.}}>{{/body.customer.tags}} {{body.customer.tags}} {{body.customer}}",
  "{{^body.none}}none{{/body.none}}{{^headers.no}} no{{/headers.no}}{{^missing}} missing{{/missing}}{{^headers.name}}x{{/headers.name}}",
  "{{#headers.zero}}zero {{/headers.zero}}{{#headers.empty}}empty {{/headers.empty}}{{#headers.name}}{{.}}{{/headers.name}}",
  "{{#body.customer}}{{name}} {{body.id}}{{/body.customer}}",
  "<l>\n  {{#body.lines}}\n  <i>{{sku}}</i>\n  {{/body.lines}}\n</l>\n",
  "a{{! remark }}b {{=<% %>=}}<% headers.name %> {{kept}}",
  "{{#body.lines}}{{> line}};{{/body.lines}}",
  "{{body.lines.size}} {{headers.name.length}} {{headers.name.toUpperCase}} {{body.constructor}}",
  "{{#open}}",
];
