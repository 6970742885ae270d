// Finds secrets by where they stand: under a key such as "password", in a URL's login, or after "Bearer".
// It goes by the text alone, so it works at any length, and on input that no parser would take.

export const MASK = "********";

const SECRET_WORDS = String.raw`pas+w(?:or?|ro)?d|passphrase|secret(?:[-_.]?(?:access)?key)?|token|api[-_.]?keys?|credentials?|(?:private|signing|encryption|access|shared)[-_.]?key`;
const SECRET_KEY = new RegExp(`(?:${SECRET_WORDS}|(?:^|[-_.])(?:pass|pwd?))$`, "i");
const SECRET_ENDING = /[a-z](?:Pass|Pwd?)$/;
const SECRET_MENTION = new RegExp(`${SECRET_WORDS}|authorization|cookie`, "i");
/** Most text has none of these, and needs no closer look. */
const CLUE = /pas+w|pass|pwd|secret|token|key|sig(?:nature)?=|credential|@|bearer |basic /i;

/** A placeholder says where a secret is, not what it is, so it stays readable. */
const PLACEHOLDER = /^(?:\$[{[](?:env|secret):[\w.-]+[}\]]|\{\{(?:env:|secret:)?[\w.-]+\}\})$/;

const KEY = String.raw`(?:${SECRET_WORDS}|(?<![a-z])(?:pwd|pass))`;
const QUOTED = String.raw`"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?`;
const RAW = String.raw`RAW[({].{0,1000}?[)}](?=&)|RAW[({].{0,1000}?[)}](?=[\s"'\]]|$)`;
/** What follows a value and is not part of it: the next key, or the quotes and brackets around the whole. */
const VALUE_END = String.raw`(?=[&;,](?:amp;)?[\w.-]+=|"[,/>]|["')\]};,&]{0,8}(?:\s|$))`;

/** In each, the first group is what leads up to the secret and the second is the secret. */
const PLACES = [
  // <password>secret</password>
  new RegExp(String.raw`(<[\w:.-]{0,60}${KEY}(?:\s[^<>]{0,300})?(?<!/)>)([^<]+)(?=</)`, "gi"),
  // <property name="password" value="secret"/>, <setHeader name="token"><constant>secret</constant>
  new RegExp(String.raw`(\b(?:name|key)=["'][\w.-]{0,60}${KEY}["']\s+value=)(${QUOTED})`, "gi"),
  new RegExp(String.raw`(\bname=["'][\w.-]{0,60}${KEY}["']>\s*<(?:constant|value)>)([^<]+)`, "gi"),
  // "password": "secret", password: 'secret', "password": 1234
  new RegExp(String.raw`(${KEY}(?:["']\s?)?:\s?)(${QUOTED}|(?<=["']\s?:\s?)-?\d+)`, "gi"),
  // A line of YAML or properties, where the value is the rest of the line.
  new RegExp(String.raw`(^[ \t-]{0,80}[\w.-]{0,60}${KEY}(?::[ \t]+|[ \t]+=[ \t]*))([^\s"'].*)`, "gim"),
  // password=secret, in a query, a connection string or a sentence
  new RegExp(
    String.raw`(${KEY}(?: = ?|=))(${RAW}|${QUOTED}|\{[^{}\n]*\}(?=;|\s|$)|(?![&;,][\w.-]+=)\S+?${VALUE_END})`,
    "gi",
  ),
  // In the address of a web service, these are a key to its API or the signature that admits the call.
  /([?&](?:amp;)?(?:key|sig|(?:[\w-]{1,20}[-_])?signature)=)(?<=https?4?:\/\/\S{1,2000})([^\s&"'<>\]]+)/gi,
  // jdbc:oracle:thin:user/secret@host
  /(\boracle:\w+:[\w$#]+\/)(\S+)(?=@)/gi,
  // A digit or an inner capital tells a token from a word, as in "Basic authentication".
  /\b((?:Bearer|Basic) )((?=[\w.~+/-]{1,40}[\dA-Z])[\w.~+/-]{8,}=*)/g,
  /(\bAuthorization["']?[:=] ?["']?(?:Bearer|Basic) )([\w.~+/=-]+)/gi,
];

/** A user's name, and what follows its colon up to the end of the word or the next URL. */
const LOGIN = /(:\/\/[^\s/:[]*:)((?:(?!:\/\/)\S)*)/g;
/** The same in a single value, where a password may hold spaces. */
const LOGIN_IN_VALUE = /(:\/\/[^\s/:[]*:)((?:(?!:\/\/).)*)/g;
const QUERY = /[?;&][\w.-]+=/;

/** Whether the value under this key is a secret. */
export function isSecretKey(key: string): boolean {
  return SECRET_KEY.test(key) || SECRET_ENDING.test(key);
}

/** Wider than `isSecretKey`, for the headers of messages, which other systems name. */
export function mentionsSecret(name: string): boolean {
  return SECRET_MENTION.test(name) || isSecretKey(name);
}

export function isPlaceholder(value: string): boolean {
  return PLACEHOLDER.test(value);
}

/** Where the password ends in what follows "user:", or -1. It may hold any character, "@" and "/" too. */
function endOfPassword(rest: string): number {
  const first = rest.indexOf("@");
  if (first < 0) return -1;
  const query = rest.slice(first).search(QUERY);
  const end = rest.lastIndexOf("@", query < 0 ? rest.length : first + query);
  if (!/^\d{1,5}[/?#,;)\s]/.test(rest)) return end;
  // "host:8080/…@…" is a port and a path, unless a host follows the "@" as it would a login.
  const isLogin = !QUERY.test(rest.slice(0, first)) && rest[end - 1] !== "/" && /^@[\w.-]+[:/]\w/.test(rest.slice(end));
  return isLogin ? end : -1;
}

function maskLogin(whole: string, lead: string, rest: string): string {
  const end = endOfPassword(rest);
  return end <= 0 || isPlaceholder(rest.slice(0, end)) ? whole : lead + MASK + rest.slice(end);
}

function maskPlace(whole: string, lead: string, value: string): string {
  const quote = /^["']/.exec(value)?.[0] ?? "";
  const bare = quote ? value.slice(1, value.endsWith(quote) ? -1 : undefined) : value;
  const isCutPlaceholder = isPlaceholder(`${bare}}`) || isPlaceholder(`${bare}}}`) || isPlaceholder(`${bare}]`);
  return bare.trim() === "" || isPlaceholder(bare) || isCutPlaceholder ? whole : lead + quote + MASK + quote;
}

/** `isOneValue` says that the text is a single setting or argument, not a sentence. */
export function maskByPlace(text: string, isOneValue = false): string {
  if (!CLUE.test(text)) return text;
  let masked = text.includes("@") ? text.replaceAll(isOneValue ? LOGIN_IN_VALUE : LOGIN, maskLogin) : text;
  for (const place of PLACES) masked = masked.replaceAll(place, maskPlace);
  // In a single value nothing follows that could be mistaken for the rest of the secret.
  return isOneValue ? masked.replaceAll(/(=\*{8}) (?:(?![&;][\w.-]+=).)*/g, "$1") : masked;
}
