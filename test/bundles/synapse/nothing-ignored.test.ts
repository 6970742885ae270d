import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { NO_MEANING } from "../../../bundles/synapse/synapse-xml/read/no-meaning.ts";
import { projectRoot, temporaryFolder } from "../../support/index.ts";
import { serai } from "../../support/serai.ts";
import { address, definitions, inSequence, proxy } from "../../support/synapse.ts";

const URL = "http://127.0.0.1:9/a";
const TO = address(URL);
const POOL = "<connection><pool><url>jdbc:postgresql://127.0.0.1/a</url><user>a</user></pool></connection>";
const HEALTH = `<timeout><duration>1</duration><responseAction>fault</responseAction></timeout>
  <suspendOnFailure><errorCodes>1 2</errorCodes></suspendOnFailure><markForSuspension><retryDelay>1</retryDelay></markForSuspension>
  <retryConfig><disabledErrorCodes>1</disabledErrorCodes></retryConfig><suspendDurationOnFailure>1</suspendDurationOnFailure>
  <enableAddressing/><authentication><basicAuth><username>a</username><password>b</password></basicAuth></authentication>`;
const SEQUENCE = '<sequence name="s"><drop/></sequence>';
const STORE = '<messageStore name="q"/>';

/** Between them they hold every element that is read. Content, which may be anything, is marked `m:`. */
const MEDIATORS = [
  `<send>${address(URL, "", HEALTH)}</send><respond/><loopback/>`,
  `<send><endpoint><failover>${TO}<endpoint><default/></endpoint></failover><property name="a" value="b"/></endpoint></send>`,
  '<send><endpoint><loadbalance><member hostName="a" httpPort="1"/></loadbalance></endpoint></send>',
  `<call><endpoint><http uri-template="${URL}"/></endpoint><source type="property">a</source><target type="property">b</target></call>`,
  `<callout serviceURL="${URL}"><source xpath="/a"/><target key="b"/></callout>`,
  '<log><message>a</message><property name="a" value="b"/></log><propertyGroup><property name="a" action="remove"/></propertyGroup>',
  '<in><header name="To" action="remove"/></in><out><sequence key="s"/></out>',
  '<filter xpath="/a"><then sequence="s"/><else><drop/></else></filter><switch source="/a"><case regex="a"/><default/></switch>',
  '<payloadFactory><format><m:a>$1</m:a></format><args><arg value="a"/></args></payloadFactory>',
  '<enrich><source type="body"/><target type="property" property="a"/></enrich>',
  '<makefault><code value="m:a"/><reason value="a"/><node>a</node><role>a</role></makefault>',
  `<iterate expression="/a"><target><sequence><drop/></sequence></target></iterate><clone><target>${TO}</target></clone>`,
  '<aggregate><correlateOn expression="/a"/><completeCondition><messageCount min="1"/></completeCondition><onComplete/></aggregate>',
  '<validate><schema key="e"/><resource location="a" key="e"/><on-fail><drop/></on-fail></validate>',
  `<dblookup>${POOL}<statement><sql>select ?</sql><parameter value="a"/><result name="a" column="1"/></statement></dblookup>`,
  '<store messageStore="q"/><call-template target="t"><with-param name="a"/></call-template>',
  '<xslt key="{a}"><property name="a" value="b"/><resource location="a" key="e"/></xslt><script language="js" key="{a}"><include key="e"/></script>',
  '<foreach expression="/a" sequence="s"/><foreach collection="${payload}"><sequence><variable name="a" value="b"/></sequence></foreach>',
  '<cache><onCacheHit><drop/></onCacheHit><protocol><methods>GET</methods></protocol><implementation maxSize="1"/></cache><cache collector="true"/>',
  '<throttle id="a"><policy key="{a}"/><onAccept><drop/></onAccept></throttle><transaction action="new"/><throwError/>',
  '<rewrite><rewriterule><condition><not><equal source="a" value="b"/></not></condition><action value="a"/></rewriterule></rewrite>',
  `<send><endpoint><recipientlist><endpoints value="${URL}"/></recipientlist></endpoint></send>`,
  `<send><endpoint><session type="http"><sessionTimeout>1</sessionTimeout></session><loadbalance>${TO}</loadbalance></endpoint></send>`,
];
const DEFINITIONS = [
  ...MEDIATORS.map((mediators) => `<sequence name="main">${mediators}</sequence>`),
  proxy(
    "P",
    `${inSequence("<log/>")}<outSequence><log/></outSequence><faultSequence><log/></faultSequence>`,
    "jms",
    '<parameter name="transport.jms.Destination">a</parameter>',
  ),
  proxy("P", TO, "http", '<publishWSDL key="e"/>'),
  '<inboundEndpoint name="I" protocol="http" sequence="s"><parameters><parameter name="inbound.http.port">1</parameter></parameters></inboundEndpoint>',
  proxy("P", TO, "vfs", '<parameter name="transport.vfs.FileURI">file:in</parameter>'),
  '<api name="A" context="/a"><resource inSequence="s"/><handlers/></api>',
  '<task name="T"><trigger once="true"/><property name="to" value="a"/><property name="injectTo" value="sequence"/><property name="sequenceName" value="s"/></task>',
  '<messageProcessor name="M" class="a.SamplingProcessor" messageStore="q"><parameter name="sequence">s</parameter></messageProcessor>',
  '<messageStore name="other"/><registry><parameter name="root">a</parameter></registry>',
  '<template name="u"><parameter name="a"/><sequence><log/></sequence></template>',
];
const SHARED = `${SEQUENCE}${STORE}<localEntry key="e">a</localEntry><template name="t"><sequence/></template>`;

/** The text with one stray attribute or child, for each of its elements in turn. */
function* withStrays(xml) {
  for (const { 0: tag, 1: name, 2: closes, index } of xml.matchAll(/<([\w-]+)(?:\s[^>]*?)?(\/?)>/g)) {
    const open = tag.replace(/\/?>$/, "");
    const around = (middle) => xml.slice(0, index) + middle + xml.slice(index + tag.length);
    yield [`an attribute of <${name}>`, around(`${open} stray="1"${closes}>`)];
    yield [`a child of <${name}>`, around(closes ? `${open}><stray/><stray/></${name}>` : `${open}><stray/><stray/>`)];
  }
}

async function problemsOf(texts) {
  const files = Object.fromEntries([SHARED, ...texts].map((text, index) => [`${index}.xml`, definitions(text)]));
  const { stdout } = await serai(["check", "--json", ...Object.keys(files)], { cwd: temporaryFolder(files) });
  // The files are variants of one another, so they serve the same paths.
  const ownOf = (problems) => problems.filter(({ code }) => code !== "HTTP_CONFLICT");
  const byFile = new Map(JSON.parse(stdout).map(({ file, problems }) => [file, ownOf(problems)]));
  return texts.map((_text, index) => byFile.get(`${index + 1}.xml`).map(({ message }) => message));
}

describe("what a Synapse file says is never silently ignored", function () {
  this.timeout(60_000);

  it("reports a stray attribute or child on every element", async () => {
    const strays = DEFINITIONS.flatMap((xml) => [...withStrays(xml)]);
    const problems = await problemsOf([...DEFINITIONS, ...strays.map(([, xml]) => xml)]);
    expect(problems.splice(0, DEFINITIONS.length).flat()).to.eql([]);
    expect(strays.length).to.be.above(200);
    expect(strays.filter((_stray, index) => problems[index].length === 0).map(([what]) => what)).to.eql([]);
  });

  it("warns of what another attribute or child makes void, and refuses what cannot be kept", async () => {
    const sequence = (mediators) => `<sequence name="main">${mediators}</sequence>`;
    const cases = [
      [sequence('<property name="a" value="b" expression="/c"/>'), '"expression" of <property> has no effect'],
      [sequence('<property name="NO_KEEPALIVE" value="true" scope="axis2"/>'), "NO_KEEPALIVE has no effect"],
      [sequence('<filter xpath="/a"><then sequence="s"><drop/></then></filter>'), '"drop" of <then> has no effect'],
      [sequence('<sequence key="s" onError="s"/>'), '"onError" has no effect'],
      [
        sequence(`<iterate expression="/a" attachPath="/b"><target>${TO}</target></iterate>`),
        '"attachPath" has no effect',
      ],
      [sequence(`<send>${address(URL, 'optimize="mtom"')}</send>`), "binary content stays inline"],
      [
        sequence(`<send><endpoint><http uri-template="${URL}{/b}"/></endpoint></send>`),
        "{/b} in an address is not supported",
      ],
      [sequence(`<property name="a" expression="get-property('registry', 'a@b')"/>`), "has no properties"],
      [sequence(`<property name="a" expression="replace('a', 'b', 'c', 'i')"/>`), "at most 3 arguments"],
      ['<api name="A" context="/a"><resource binds-to="internal"/></api>', "and its API does not"],
      ['<messageStore name="m"><parameter name="store.jdbc.table">a</parameter></messageStore>', '"store.jdbc.table"'],
      ['<task name="T" class="a.B"><trigger cron="0 * * * * ?" count="2"/></task>', '"count" has no effect'],
    ];
    const problems = await problemsOf(cases.map(([xml]) => xml));
    for (const [index, [, words]] of cases.entries()) expect(problems[index].join()).to.contain(words);
  });

  it("lists in the manual all that has no meaning here", () => {
    const manual = readFileSync(join(projectRoot, "docs/synapse-differences.md"), "utf8").split("\n");
    const quoted = (names) => names.map((name) => `\`${name}\``).join(", ");
    const missing = NO_MEANING.filter(({ names, warns }) => {
      return !manual.some(
        (line) => line.includes(`| ${quoted(names)} |`) && line.endsWith(warns ? "| Yes |" : "| No |"),
      );
    });
    expect(missing).to.eql([]);
  });
});
