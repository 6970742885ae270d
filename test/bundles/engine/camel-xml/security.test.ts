// Encrypted properties, encrypted bodies and guarded routes. test/interop/camel/keys.test.ts compares the bytes with Java's.
import { createSecretKey, generateKeyPairSync, randomBytes } from "node:crypto";
import { expect } from "chai";
import { QUICK, route, to, useFlows } from "../../../support/flows.ts";
import { freePort, rejection, until } from "../../../support/index.ts";
import { bean, blueprint, context, reply, spring } from "./files.ts";

const PLAIN = "T0p&s3cret+{{x}}";
/** Made by jasypt 1.9.3 with the password "master". */
const ENCRYPTED = "LQL2WJ56eQVv56fWuQ9AEDe/N+B/Ll0k0h0bDeAyulQ=";
const PARSER = "org.apache.camel.component.jasypt.JasyptPropertiesParser";
const ENCRYPTOR = "org.jasypt.encryption.pbe.StandardPBEStringEncryptor";
const CONFIGURATION = "org.jasypt.encryption.pbe.config.EnvironmentStringPBEConfig";

describe("security of routes", () => {
  const flows = useFlows();
  const deploy = (content) => flows.box.deploy("secure.xml", content);
  const ask = (body, headers) => flows.box.request("direct:in", { body, headers });
  const refusal = async (content) => (await rejection(deploy(content))).message;

  describe("encrypted properties", () => {
    const echo = route("direct:in", "<setBody><constant>{{word}}</constant></setBody>");
    const withParser = (properties, routes = echo) =>
      spring(
        bean("jasypt", PARSER, properties) +
          context(`<propertyPlaceholder id="p" location="shop.properties" propertiesParserRef="jasypt"/>${routes}`),
      );
    before(() => {
      process.env.SHOP_MASTER = "master";
      flows.write({
        "etc/shop.properties": `word=ENC(${ENCRYPTED})\nunused=ENC(broken)`,
        "etc/shop.cfg": `word=ENC(${ENCRYPTED})`,
      });
    });
    after(() => delete process.env.SHOP_MASTER);

    const fromEnvironment = bean("it", ENCRYPTOR, {
      config: bean("", CONFIGURATION, { passwordEnvName: "SHOP_MASTER" }),
    });
    const viaBean = `<bean id="word" class="java.lang.String"><constructor-arg value="\${word}"/></bean>${context(route("direct:in", reply("${ref:word}")))}`;
    const forms = {
      "Camel's parser": withParser({ password: "sysenv:SHOP_MASTER" }),
      "Camel's parser with an encryptor": withParser({ encryptor: fromEnvironment }),
      "Karaf's element": blueprint(`<cm:property-placeholder persistent-id="shop"/>
        <enc:property-placeholder xmlns:enc="http://karaf.apache.org/xmlns/jasypt/v1.0.0">
        <enc:encryptor class="${ENCRYPTOR}"><property name="password" value="\${env:SHOP_MASTER}"/></enc:encryptor></enc:property-placeholder>${viaBean}`),
      "Spring's configurer":
        spring(`${fromEnvironment}<bean class="org.jasypt.spring31.properties.EncryptablePropertyPlaceholderConfigurer">
        <constructor-arg ref="it"/><property name="location" value="shop.properties"/></bean>${viaBean}`),
      "jasypt's elements":
        spring(`<beans xmlns:e="http://www.jasypt.org/schema/encryption"><e:encryptor-config id="c" password-env-name="SHOP_MASTER"/>
        <e:string-encryptor id="it" config-bean="c"/><e:encryptable-property-placeholder encryptor="it" location="shop.properties"/></beans>${viaBean}`),
    };
    for (const [form, content] of Object.entries(forms)) {
      it(`are opened by ${form}`, async () => {
        await deploy(content);
        expect((await ask("")).body).to.equal(PLAIN);
      });
    }

    it("show in no log, listing or problem", async () => {
      const password = { password: "sysenv:SHOP_MASTER" };
      await deploy(
        withParser(
          password,
          route("direct:in", `<log message="is {{word}}"/>${to("mock:a?b={{word}}")}`, 'id="hidden"'),
        ),
      );
      await ask("");
      const shown = [
        await flows.box.exec("log:display; camel:endpoint-list; camel:route-info hidden; camel:route-show hidden"),
      ];
      await refusal(withParser(password, route("timer:a?period={{word}}", to("mock:a"))));
      shown.push(await flows.box.exec("log:display; bundle:diag; deploy:list; deploy:list --json"));
      expect(shown[0]).to.include("is ********");
      expect(shown[1]).to.include("period");
      expect(
        shown
          .join()
          .split("\n")
          .filter((line) => line.includes(PLAIN.slice(0, 3))),
      ).to.eql([]);
    });

    it("are masked where a format has escaped them", async () => {
      const steps = `<setBody><constant>{{word}}</constant></setBody><setHeader name="word"><simple>\${body}</simple></setHeader>
        <setBody><simple>\${headers}</simple></setBody><marshal><jacksonXml/></marshal><log message="as XML \${body}"/>`;
      await deploy(withParser({ password: "sysenv:SHOP_MASTER" }, route("direct:in", steps)));
      expect(String((await ask("")).body)).to.include("T0p&amp;s3cret");
      expect(await flows.box.exec("log:display")).to.match(/as XML .*<word>\*{8}</);
    });

    it("say what keeps them shut", async () => {
      expect(await refusal(withParser({ password: "another" }))).to.include('The value of "word" cannot be decrypted');
      expect(await refusal(withParser({ password: "sysenv:SHOP_UNSET" }))).to.include("SHOP_UNSET has no value");
      expect(await refusal(withParser({ password: "master", algorithm: "PBEWithSHA1AndRC2_40" }))).to.include("RC2_40");
      expect(await refusal(withParser({ password: "master", pepper: "x" }))).to.include("pepper");
    });
  });

  describe("crypto", () => {
    const key = createSecretKey(randomBytes(16));
    const format = '<crypto algorithm="AES/CBC/PKCS5Padding" inline="true"/>';

    it("gives each message a vector of its own, drops the key, and refuses a changed body", async () => {
      await flows.deploy(
        route("direct:in", `<marshal>${format}</marshal>`),
        route("direct:back", `<unmarshal>${format}</unmarshal>`),
      );
      const back = (body) => flows.box.request("direct:back", { body, headers: { CamelCryptoKey: key } });
      const first = await ask("order", { CamelCryptoKey: key });
      const second = await ask("order", { CamelCryptoKey: key });
      expect(first.body).to.not.eql(second.body);
      expect(first.headers).to.eql({});
      expect(String((await back(first.body)).body)).to.equal("order");
      const large = randomBytes(100_001);
      expect((await back((await ask(large, { CamelCryptoKey: key })).body)).body.equals(large)).to.equal(true);
      const changed = [0, 4, 20, first.body.length - 1].map((at) =>
        first.body.map((byte, index) => (index === at ? byte ^ 1 : byte)),
      );
      for (const body of [...changed, first.body.subarray(0, 10), Buffer.alloc(0)])
        expect(String(await rejection(back(body)))).to.include("cannot be decrypted");
    });

    it("streams a file through both directions", async () => {
      const keyed = format.replace("/>", ' keyRef="key"/>');
      const content = randomBytes(300_001).toString("hex");
      flows.write({ "plain/a.txt": content });
      await deploy(
        spring(`<bean id="key" class="javax.crypto.spec.SecretKeySpec" c:_0="sixteen bytes..." c:_1="AES" xmlns:c="http://www.springframework.org/schema/c"/>
        ${context(route(`file:plain?${QUICK}`, `<marshal>${keyed}</marshal>${to("file:locked")}`) + route(`file:locked?${QUICK}`, `<unmarshal>${keyed}</unmarshal>${to("file:opened")}`))}`),
      );
      await until(() => flows.exists("opened/a.txt"), "the opened file");
      expect(flows.read("opened/a.txt") === content).to.equal(true);
    });

    it("fails where a vector would be lost, and refuses an algorithm that it lacks", async () => {
      await flows.deploy(route("direct:in", '<marshal><crypto algorithm="AES/CBC/PKCS5Padding"/></marshal>'));
      expect(String(await rejection(ask("a", { CamelCryptoKey: key })))).to.include("needs an initialisation vector");
      expect(
        await refusal(spring(context(route("direct:x", '<marshal><crypto algorithm="Blowfish"/></marshal>')))),
      ).to.include("Blowfish");
    });

    it("takes no text in a header for the key that verifies", async () => {
      const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
      await flows.deploy(route("direct:in", to("crypto:sign:a?clearHeaders=false") + to("crypto:verify:a")));
      const verifiedBy = (given) =>
        ask("a", { CamelSignaturePrivateKey: privateKey, CamelSignaturePublicKeyOrCert: given });
      expect((await verifiedBy(publicKey)).headers).to.eql({});
      expect(String(await rejection(verifiedBy(publicKey.export({ format: "pem", type: "spki" }))))).to.include(
        "has no key",
      );
    });
  });

  describe("Jetty's handlers", () => {
    const JETTY = "org.eclipse.jetty";
    const mapping = (pathSpec, constraint, more) =>
      bean("", `${JETTY}.security.ConstraintMapping`, {
        pathSpec,
        constraint: bean("", `${JETTY}.util.security.Constraint`, constraint),
        ...more,
      });
    const role = (roles) => ({ name: "BASIC", roles, authenticate: true });
    const FILE_USERS = bean("", `${JETTY}.security.HashLoginService`, {
      name: "Shop",
      config: "shop-users.properties",
      hotReload: true,
    });
    const handler = (mappings, more) =>
      bean("guard", `${JETTY}.security.ConstraintSecurityHandler`, {
        authenticator: bean("", `${JETTY}.security.authentication.BasicAuthenticator`),
        loginService: FILE_USERS,
        constraintMappings: `<list>${mappings.join("")}</list>`,
        ...more,
      });
    let port;
    const served = (beans, more = "") =>
      spring(
        beans +
          context(
            route(
              `jetty:http://127.0.0.1:${port}/?matchOnUriPrefix=true&handlers=#guard`,
              reply("${header.CamelHttpUser}|${header.Authorization}"),
            ) + more,
          ),
      );
    const call = async (path, login, method = "GET") => {
      const headers = { connection: "close", ...(login && { authorization: `Basic ${btoa(login)}` }) };
      const response = await fetch(`http://127.0.0.1:${port}${path}`, { method, headers });
      const text = await response.text();
      return response.ok ? text : response.status;
    };
    beforeEach(async () => {
      port = await freePort();
      // The second and third are "password" and "123", as Jetty's tool writes them.
      const users =
        "ana: pw:1,admin\nbo: OBF:1v2j1uum1xtv1zej1zer1xtn1uvk1v1v,user\ncy: MD5:202cb962ac59075b964b07152d234b70,guest";
      flows.write({ "etc/shop-users.properties": users });
    });

    it("go by the best path, its methods and its roles", async () => {
      await deploy(
        served(
          handler([
            mapping("/*", role("*")),
            mapping("/admin/*", role("admin")),
            mapping("/admin/help", { authenticate: false }),
            mapping("/any", role("**")),
            mapping("/closed", { authenticate: true }),
            mapping("/orders", role("user"), { method: "GET" }),
          ]),
        ),
      );
      const ana = "ana:pw:1";
      const bo = "bo:password";
      const cy = "cy:123";
      const expected = [
        ["/", undefined, 401],
        ["/", "ana:wrong", 401],
        ["/", "nobody:pw", 401],
        ["/", ana, "ana|"],
        ["/", bo, "bo|"],
        ["/", cy, 403],
        ["/any", cy, "cy|"],
        ["/closed", ana, 403],
        ["/admin/help", undefined, "|"],
        ["/admin/help/more", undefined, 401],
        ["/admin/help/", undefined, 401],
        ["/closed/", ana, 403],
        ...["/admin", "/admin/", "//admin/a", "/%61dmin/a", "/admin;x=1/a"].map((path) => [path, bo, 403]),
        ["/admin%2Fa", bo, 400],
        ["/a/..;/admin", bo, 400],
        ["/orders/", undefined, 401],
      ];
      for (const [path, login, answer] of expected)
        expect(await call(path, login), `${path} ${login}`).to.equal(answer);
      expect([await call("/orders", undefined, "HEAD"), await call("/orders", undefined, "POST")]).to.eql([401, "|"]);
      flows.write({ "etc/shop-users.properties": "bo: new,user" });
      expect([await call("/", bo), await call("/", "bo:new")]).to.eql([401, "bo|"]);
    });

    it("share their port with no bundle that guards it otherwise", async () => {
      const all = [mapping("/*", role("user"))];
      const beside = (beans = "") =>
        spring(
          beans +
            context(route(`jetty:http://127.0.0.1:${port}/beside${beans && "?handlers=#guard"}`, reply("beside"))),
        );
      const deployBeside = (beans) => flows.box.deploy("beside.xml", beside(beans));
      await deploy(served(handler(all)));
      for (const beans of ["", handler([mapping("/admin/*", role("user"))])]) {
        expect((await rejection(deployBeside(beans))).message).to.include("under a security handler of its own");
        expect(await call("/beside")).to.equal(401);
      }
      await deployBeside(handler(all));
      expect([await call("/beside"), await call("/beside", "bo:password")]).to.eql([401, "beside"]);
      await flows.box.undeploy("secure.xml");
      await deployBeside();
      expect(await refusal(served(handler(all)))).to.include("without a security handler by route");
    });

    it("take the container's accounts for Karaf's realm", async () => {
      const loginService = bean("", `${JETTY}.jaas.JAASLoginService`, { name: "karaf", loginModuleName: "karaf" });
      await deploy(served(handler([mapping("/*", role("clerk"))], { loginService })));
      await flows.box.exec("jaas:user-add dee pw; jaas:role-add dee clerk; jaas:user-add eve pw");
      expect([await call("/"), await call("/", "dee:pw"), await call("/", "eve:pw")]).to.eql([401, "dee|", 403]);
    });

    it("guard a REST service and its description with a bean of the user's own", async () => {
      const rest = `<restConfiguration port="${port}" host="127.0.0.1" apiContextPath="/doc"><endpointProperty key="handlers" value="#guard"/></restConfiguration>
        <rest path="/a"><get><to uri="mock:a"/></get></rest>`;
      const files = (mappings) => ({
        "META-INF/spring/rest.xml": spring(
          `<bean id="guard" class="Security" factory-method="handler"/>${context(rest)}`,
        ),
        "Security.ts": `export const Security = { handler: () => ({ loginService: { config: "shop-users.properties" }, ${mappings}: [{ pathSpec: "/*", constraint: { authenticate: true, roles: ["user"] } }] }) };`,
      });
      expect((await rejection(flows.box.deploy("own", files("mappings")))).message).to.include('"mappings" of');
      await flows.box.deploy("own", files("constraintMappings"));
      expect([await call("/a"), await call("/doc"), await call("/a", "bo:password")]).to.eql([401, 401, ""]);
    });

    it("refuse whatever is not understood", async () => {
      const all = [mapping("/*", role("user"))];
      const faults = [
        [handler(all, { authMethod: "FORM" }), "FORM"],
        [handler(all, { handler: "x" }), '"handler" of'],
        [handler(all, { loginService: bean("", `${JETTY}.jaas.JAASLoginService`, { name: "ldap" }) }), 'realm "ldap"'],
        [handler([mapping("/*", { ...role("user"), dataConstraint: 2 })]), "dataConstraint"],
        [handler([mapping("/*", { roles: "user" })]), "would check none"],
        [handler([mapping("/a*", role("user"))]), "pathSpec"],
        [handler([]), "guard nothing"],
      ];
      for (const [beans, reason] of faults) expect(await refusal(served(beans))).to.include(reason);
      expect(
        await refusal(served(handler(all), route(`jetty:http://127.0.0.1:${port}/beside`, to("mock:a")))),
      ).to.include("guards them all");
    });
  });

  describe("Spring Security's policy", () => {
    const VOTE = "org.springframework.security.access.vote";
    const USERS = `<s:user name="Ana" password="{noop}first-pw" authorities="ROLE_A, ROLE_B"/><s:user name="bo" password="second-pw" authorities="ROLE_A"/>
      <s:user name="cy" password="third-pw" authorities="ROLE_A,ROLE_B" locked="true"/>`;
    const file = ({
      access = "ROLE_A,ROLE_B",
      manager = "UnanimousBased",
      voter = "RoleVoter",
      users = USERS,
      encoder = "",
      step = "policy",
    } = {}) =>
      spring(`<beans xmlns:s="http://www.springframework.org/schema/security">
        ${bean("accessDecisionManager", `${VOTE}.${manager}`, { decisionVoters: `<list>${bean("", `${VOTE}.${voter}`)}</list>` })}
        <s:authentication-manager alias="authenticationManager"><s:authentication-provider user-service-ref="users">${encoder}</s:authentication-provider></s:authentication-manager>
        <s:user-service id="users">${users}</s:user-service>
        <authorizationPolicy xmlns="http://camel.apache.org/schema/spring-security" id="both" access="${access}"/></beans>
        ${context(
          route(
            "direct:in",
            `<onException><exception>org.apache.camel.CamelAuthorizationException</exception><handled><constant>true</constant></handled>
          ${reply("${header.CamelAuthenticationFailurePolicyId}: ${exception.message}")}</onException><${step} ref="both">${reply("in")}</${step}>`,
          ),
        )}`);
    const as = async (username, password) =>
      (await ask("", username && { CamelAuthentication: { username, password } })).body;

    it("lets in only who has the password and the roles", async () => {
      await deploy(file());
      expect(await as("ANA", "first-pw")).to.equal("in");
      expect(await as("bo", "second-pw")).to.match(/^both: .*lacks a role/);
      for (const login of [
        ["ana", "{noop}first-pw"],
        ["cy", "third-pw"],
        ["dee", "x"],
      ])
        expect(await as(...login)).to.include("is wrong");
      expect(await as()).to.include("holds no username");
      await deploy(file({ manager: "AffirmativeBased" }));
      expect(await as("bo", "second-pw")).to.equal("in");
    });

    it("guards under transacted too, which in Camel takes any policy", async () => {
      await deploy(file({ step: "transacted" }));
      expect(await as("ana", "first-pw")).to.equal("in");
      expect(await as()).to.include("holds no username");
    });

    it("refuses a bean that guards only in wrap, and takes a transaction policy that has one", async () => {
      const deployOwn = (step, members) =>
        flows.box.deploy("own", {
          "META-INF/spring/own.xml": spring(
            bean("own", "Own") + context(route("direct:in", `<${step} ref="own"/>${reply("in")}`)),
          ),
          "Own.ts": `export const Own = { wrap() {}, ${members} };`,
        });
      for (const step of ["policy", "transacted"])
        expect((await rejection(deployOwn(step, ""))).message).to.include("never called");
      await deployOwn("policy", 'propagationBehaviorName: "PROPAGATION_REQUIRED"');
      expect(await as()).to.equal("in");
    });

    it("refuses whatever is not understood", async () => {
      const faults = [
        [{ access: "IS_AUTHENTICATED_FULLY" }, "IS_AUTHENTICATED_FULLY"],
        [{ access: "" }, 'needs "access"'],
        [{ voter: "AuthenticatedVoter" }, "This accessDecisionManager"],
        [{ encoder: '<s:password-encoder hash="md5"/>' }, "password-encoder"],
        [{ users: '<s:user name="a" password="{bcrypt}x" authorities="ROLE_A"/>' }, "{bcrypt}"],
        [{ users: '<s:user name="a" password="{{unset}}" authorities="ROLE_A"/>' }, "has no value"],
      ];
      for (const [change, reason] of faults) expect(await refusal(file(change))).to.include(reason);
    });
  });
});
