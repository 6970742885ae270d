// Loggers, and tools for documents, images and text.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { buffer } from "node:stream/consumers";

export default {
  async pino({ folder }) {
    const { pino } = await import("pino");
    const destination = join(folder, "pino.log");
    const transport = pino.transport({ target: "pino-pretty", options: { destination, colorize: false } });
    await once(transport, "ready");
    pino({ base: undefined, timestamp: false }, transport).info("tea");
    transport.end();
    await once(transport, "close");
    return readFileSync(destination, "utf8");
  },
  async winston() {
    const { default: winston } = await import("winston");
    const stream = new PassThrough();
    winston.createLogger({ transports: [new winston.transports.Stream({ stream })] }).info("tea");
    return String(await once(stream, "data"));
  },
  async "prom-client"() {
    const { Counter, Registry } = await import("prom-client");
    const registry = new Registry();
    new Counter({ name: "orders", help: "Orders", registers: [registry] }).inc(4);
    return registry.metrics();
  },
  async prettier() {
    const { format } = await import("prettier");
    return [await format("const a:number=1", { parser: "typescript" }), await format("a:   1", { parser: "yaml" })];
  },
  async "pdf-lib"() {
    const { PDFDocument } = await import("pdf-lib");
    const document = await PDFDocument.create();
    document.addPage().drawText("tea");
    return (await PDFDocument.load(await document.save())).getPageCount();
  },
  async pdfkit() {
    const { default: PDFDocument } = await import("pdfkit");
    const document = new PDFDocument().font("Times-Roman").text("tea");
    document.end();
    return (await buffer(document)).includes("Times-Roman");
  },
  async sharp() {
    const { default: sharp } = await import("sharp");
    const red = sharp({ create: { width: 8, height: 8, channels: 3, background: "red" } });
    return (
      await sharp(await red.png().toBuffer())
        .resize(2)
        .raw()
        .toBuffer()
    ).toString("hex");
  },
  async jimp() {
    const { Jimp } = await import("jimp");
    const png = await new Jimp({ width: 4, height: 4, color: 0xff0000ff }).getBuffer("image/png");
    return (await Jimp.read(png)).getPixelColor(1, 1);
  },
  async qrcode() {
    const { default: qr } = await import("qrcode");
    return qr.toString("tea", { type: "utf8" });
  },
  async exceljs() {
    const { default: Excel } = await import("exceljs");
    const book = new Excel.Workbook();
    book.addWorksheet("a").addRow(["tea", 4]);
    return (await new Excel.Workbook().xlsx.load(await book.xlsx.writeBuffer())).worksheets[0].getRow(1).values;
  },
  async jszip() {
    const { default: Zip } = await import("jszip");
    const bytes = await new Zip().file("a.txt", "tea").generateAsync({ type: "nodebuffer" });
    return (await Zip.loadAsync(bytes)).file("a.txt").async("string");
  },
  async "file-type"() {
    const { fileTypeFromBuffer } = await import("file-type");
    return fileTypeFromBuffer(Buffer.from("%PDF-1.7\n"));
  },
  async "csv-parse"() {
    const { parse } = await import("csv-parse/sync");
    return parse("a,b\n1,2", { columns: true });
  },
  async "fast-xml-parser"() {
    const { XMLParser } = await import("fast-xml-parser");
    return new XMLParser().parse("<a><b>4</b></a>");
  },
  async "libxml2-wasm"() {
    const { XmlDocument } = await import("libxml2-wasm");
    return XmlDocument.fromString("<a><b>4</b></a>").get("//b").content;
  },
  async cheerio() {
    const { load } = await import("cheerio");
    return load("<p><b>tea</b></p>")("p b").text();
  },
  async handlebars() {
    const { default: handlebars } = await import("handlebars");
    return handlebars.compile("{{a}}")({ a: "<tea>" });
  },
  async marked() {
    const { marked } = await import("marked");
    return marked("*tea*");
  },
  async nodemailer() {
    const { createTransport } = await import("nodemailer");
    const mail = { from: "a@example.org", to: "b@example.org", text: "tea" };
    return (await createTransport({ jsonTransport: true }).sendMail(mail)).envelope;
  },
  async execa() {
    const { execa } = await import("execa");
    return (await execa(process.execPath, ["-p", "2 + 2"])).stdout;
  },
  async workerpool() {
    const { default: workerpool } = await import("workerpool");
    const pool = workerpool.pool();
    // This function is sent to the thread as text.
    function fourTimes(n) {
      const twice = (value) => value * 2;
      return twice(twice(n));
    }
    const result = await pool.exec(fourTimes, [3]);
    await pool.terminate();
    return result;
  },
};
