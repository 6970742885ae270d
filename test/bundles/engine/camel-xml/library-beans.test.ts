// The infrastructure beans of Camel, Spring and Netty that route files commonly hold.
import { once } from "node:events";
import { connect } from "node:net";
import { expect } from "chai";
import { useFlows } from "../../../support/flows.ts";
import { freePort, rejection } from "../../../support/index.ts";
import { bean, context, reply, route, spring } from "./files.ts";

const TRACER = "org.apache.camel.processor.interceptor.Tracer";
const INVOKER = "org.springframework.beans.factory.config.MethodInvokingFactoryBean";
const SPRING_POOL = "org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor";
const list = (...items) => `<list>${items.map((item) => `<value>${item}</value>`).join("")}</list>`;
const made = (id, className, ...given) =>
  `<bean id="${id}" class="${className}">${given.map((value) => `<constructor-arg>${value.startsWith("<") ? value : `<value>${value}</value>`}</constructor-arg>`).join("")}</bean>`;

const DESK = `export class Desk {
  calls = 0;
  busy = 0;
  most = 0;
  static join(first, second) { return first + "+" + second; }
  greet(name) { return "hello " + name; }
  note() { this.calls++; }
  async work() {
    this.most = Math.max(this.most, ++this.busy);
    await new Promise((resolve) => setImmediate(resolve));
    this.busy--;
  }
  report() { return this.most; }
  count() { return this.calls; }
}`;

describe("beans of Java libraries", () => {
  const flows = useFlows();
  const ask = async (body) => (await flows.box.request("direct:in", { body })).body;
  const deploy = (beans, routes = "") =>
    flows.box.deploy("library", {
      "package.json": '{ "name": "library" }',
      "Desk.ts": DESK,
      "routes.xml": spring(bean("desk", "shop.Desk") + beans + context(routes)),
    });

  it("warns of those that only tune or watch Java", async () => {
    const classes = [
      "org.apache.camel.processor.interceptor.BacklogTracer",
      "org.apache.camel.impl.engine.DefaultTracer",
      "org.apache.camel.management.DefaultManagementNamingStrategy",
      "org.apache.camel.management.DefaultManagementAgent",
      "org.springframework.dao.annotation.PersistenceExceptionTranslationPostProcessor",
      "io.netty.channel.nio.NioEventLoopGroup",
    ];
    const beans = classes.map((name) => bean("", name)).join("") + bean("tracer", TRACER, { logLevel: "DEBUG" });
    await deploy(beans, route(reply("${body}!")));
    expect(await ask("a")).to.equal("a!");
    const log = await flows.box.exec("log:display");
    for (const name of [...classes, TRACER]) expect(log).to.contain(`${name.split(".").at(-1)} has no effect here`);
  });

  it("frames with Netty 3's codecs, beside a shared pool", async () => {
    const codec = "org.jboss.netty.handler.codec";
    const beans = [
      bean("builder", "org.apache.camel.component.netty.NettyWorkerPoolBuilder", { workerCount: 2 }),
      '<bean id="pool" class="org.jboss.netty.channel.socket.nio.WorkerPool" factory-bean="builder" factory-method="build" destroy-method="shutdown"/>',
      '<bean id="group" factory-bean="builder" factory-method="build" destroy-method="shutdownGracefully"/>',
      made("cut", `${codec}.frame.LengthFieldBasedFrameDecoder`, "99", "0", "2", "0", "2"),
      made("head", `${codec}.frame.LengthFieldPrepender`, "2"),
      made("read", `${codec}.string.StringDecoder`, "ISO-8859-1"),
      made("write", `${codec}.string.StringEncoder`, "UTF-8"),
    ];
    const port = await freePort();
    const options = "decoders=#cut,#read&amp;encoders=#head,#write&amp;workerPool=#pool&amp;workerGroup=#group";
    await deploy(beans.join(""), route(reply("${body}!"), `netty:tcp://127.0.0.1:${port}?${options}`));
    const socket = connect(port, "127.0.0.1");
    try {
      socket.write(Buffer.of(0, 1, 0xe9));
      const [answer] = await once(socket, "data");
      expect([...answer]).to.eql([0, 3, 0xc3, 0xa9, 0x21]);
    } finally {
      socket.destroy();
    }
  });

  for (const [name, pool, size] of [
    [
      "one thread",
      '<bean id="pool" class="java.util.concurrent.Executors" factory-method="newSingleThreadExecutor"/>',
      1,
    ],
    ["Spring's default", bean("pool", SPRING_POOL), 1],
    ["an endless queue", bean("pool", SPRING_POOL, { corePoolSize: 2, maxPoolSize: 5 }), 2],
    [
      "no queue",
      bean("pool", SPRING_POOL.replace("TaskExecutor", "ExecutorFactoryBean"), { maxPoolSize: 3, queueCapacity: 0 }),
      3,
    ],
  ]) {
    it(`takes the size of a pool with ${name}`, async () => {
      const split = '<split executorServiceRef="pool"><simple>${body}</simple><bean ref="desk" method="work"/></split>';
      await deploy(pool, route(`${split}<bean ref="desk" method="report"/>`));
      expect(await ask([1, 2, 3, 4, 5, 6])).to.equal(size);
    });
  }

  it("calls the project's own methods, once each", async () => {
    const targetObject = '<ref bean="desk"/>';
    const beans = [
      bean("a", INVOKER, { staticMethod: "shop.Desk.join", arguments: list("x", "y") }),
      bean("b", INVOKER, { targetClass: "shop.Desk", targetMethod: "join", arguments: list("p", "q") }),
      bean("c", INVOKER, { targetObject, targetMethod: "greet", arguments: "Ann" }),
      bean("", INVOKER.replace("FactoryBean", "Bean"), { targetObject, targetMethod: "note" }),
    ];
    await deploy(beans.join(""), route(reply("${ref:a} ${ref:b} ${ref:c} ${bean:desk?method=count}")));
    expect(await ask()).to.equal("x+y p+q hello Ann 1");
  });

  it("makes values of Java's numbers and collections", async () => {
    const twice = list("a", "a");
    const values = [
      ["java.lang.Short", "7", 7],
      ["java.lang.Float", "1.5", 1.5],
      ["java.util.Vector", twice, ["a", "a"]],
      ["java.util.concurrent.CopyOnWriteArrayList", twice, ["a", "a"]],
      ["java.util.LinkedHashSet", twice, new Set("a")],
      ["java.util.Hashtable", '<map><entry key="k" value="v"/></map>', { k: "v" }],
    ];
    const beans = values.map(([className, given], index) => made(`v${index}`, className, given)).join("");
    const set = bean("set", "org.springframework.beans.factory.config.SetFactoryBean", { sourceSet: twice });
    const refs = [...values.map((_value, index) => `v${index}`), "set"].map((id) => `<ref bean="${id}"/>`);
    const all = made("all", "java.util.ArrayList", `<list>${refs.join("")}</list>`);
    await deploy(beans + set + all, route(reply("${ref:all}")));
    expect(await ask()).to.eql([...values.map(([, , value]) => value), new Set("a")]);
  });

  for (const [name, beans, cause] of [
    [
      "a tracer that sends",
      bean("t", TRACER, { destinationUri: "direct:traced" }),
      '"destinationUri" does more than log',
    ],
    ["a pool that drops tasks", bean("p", SPRING_POOL, { rejectedExecutionHandler: "x" }), "rejectedExecutionHandler"],
    [
      "a system property",
      bean("s", INVOKER, { staticMethod: "java.lang.System.setProperty", arguments: list("a", "b") }),
      INVOKER,
    ],
    [
      "a call to a library's bean",
      bean("m", "java.util.HashMap") + bean("s", INVOKER, { targetObject: '<ref bean="m"/>', targetMethod: "clear" }),
      INVOKER,
    ],
    [
      "another codec of Netty 3",
      bean("o", "org.jboss.netty.handler.codec.serialization.ObjectEncoder"),
      "ObjectEncoder",
    ],
  ]) {
    it(`refuses ${name}`, async () => {
      const error = await rejection(deploy(beans));
      expect(error.code).to.equal("CLASS_UNSUPPORTED");
      expect(error.message).to.contain(cause);
    });
  }
});
