// Reads a script's statements, methods and imports.
import { Cursor } from "./cursor.ts";
import { ExpressionReader } from "./expressions.ts";
import { tokensOf } from "./tokens.ts";
import {
  Refusal,
  unsupported,
  type Case,
  type Catch,
  type Expression,
  type Import,
  type Method,
  type Parameter,
  type Script,
  type Statement,
  type TypeName,
} from "./tree.ts";

const MODIFIERS = ["def", "final", "static", "private", "public", "protected"];

class ScriptReader extends ExpressionReader {
  readonly #imports: Import[] = [];
  readonly #methods: Method[] = [];

  script(): Script {
    const body = this.statements();
    if (this.cursor.token.kind !== "end") throw this.cursor.unexpected("a statement");
    return { imports: this.#imports, methods: this.#methods, body, assigned: this.cursor.assigned };
  }

  protected statements(): Statement[] {
    const { cursor } = this;
    const isAtEnd = (): boolean => cursor.token.kind === "end" || cursor.is("}", "case", "default");
    const body: Statement[] = [];
    while (!isAtEnd()) {
      if (cursor.take(";")) continue;
      const statement = this.#statement();
      if (statement) body.push(statement);
      const isSeparated = cursor.isOnNewLine || cursor.is(";") || cursor.peek(-1).text === "}";
      if (!isSeparated && !isAtEnd()) throw cursor.unexpected("the end of the statement");
    }
    return body;
  }

  /** Nothing for an import or a method. */
  #statement(): Statement | undefined {
    const { cursor } = this;
    const { text, at } = cursor.token;
    if (text === "@") throw unsupported("an annotation", at);
    if (cursor.isAtName && cursor.peek(1).text === ":") throw unsupported("a label", at);
    if (cursor.take("package")) cursor.dottedName();
    else if (cursor.take("import")) this.#import();
    else return this.#control(at) ?? this.#simple(at);
    return undefined;
  }

  #control(at: number): Statement | undefined {
    const { cursor } = this;
    if (cursor.take("if")) return this.#if(at);
    if (cursor.take("for")) return this.#for(at);
    if (cursor.take("switch")) return this.#switch(at);
    if (cursor.take("try")) return this.#try(at);
    if (cursor.take("assert")) return this.#assert(at);
    if (cursor.take("throw")) return { kind: "throw", at, value: this.expression() };
    if (cursor.take("break")) return { kind: "jump", at, word: "break" };
    if (cursor.take("continue")) return { kind: "jump", at, word: "continue" };
    if (cursor.take("while"))
      return { kind: "loop", at, test: this.#condition(), steps: [], body: this.#body(), testsFirst: true };
    if (cursor.take("do")) {
      const body = this.#body();
      cursor.expect("while");
      return { kind: "loop", at, test: this.#condition(), steps: [], body, testsFirst: false };
    }
    if (!cursor.take("return")) return undefined;
    const isBare = cursor.isOnNewLine || cursor.token.kind === "end" || cursor.is(";", "}", "else");
    return { kind: "return", at, value: isBare ? undefined : this.expression() };
  }

  #import(): void {
    const { cursor } = this;
    const isStatic = cursor.take("static");
    const { at } = cursor.token;
    let name = cursor.dottedName();
    if (cursor.take(".")) {
      cursor.expect("*");
      name += ".*";
    }
    const alias = cursor.take("as") ? cursor.name() : name.split(".").at(-1)!;
    this.#imports.push({ name, alias, isStatic, at });
  }

  /** A declaration, a method or an expression. */
  #simple(at: number): Statement | undefined {
    const { cursor } = this;
    const start = cursor.position;
    while (cursor.is(...MODIFIERS) || (cursor.is("var") && cursor.peek(1).kind === "word")) cursor.next();
    if (cursor.is("class", "interface", "enum", "trait")) throw unsupported("a class within a script", at);
    const type = cursor.typeBeforeName();
    if (cursor.position === start) return { kind: "expression", at, value: this.command() };
    if (cursor.take("(")) {
      const variables = this.#parameters();
      cursor.expect("=");
      return { kind: "unpacking", at, variables, value: this.command() };
    }
    if (cursor.peek(1).text === "(") {
      this.#method(type);
      return undefined;
    }
    const variables: Parameter[] = [];
    do variables.push({ name: cursor.name(), type, fallback: cursor.take("=") ? this.command() : undefined });
    while (cursor.take(","));
    return { kind: "declaration", at, variables };
  }

  #parameters(): Parameter[] {
    return this.cursor.within(")", () => this.separated(")", () => this.parameter()));
  }

  #method(result: TypeName | undefined): void {
    const { cursor } = this;
    const { at } = cursor.token;
    const name = cursor.name();
    cursor.expect("(");
    const parameters = this.#parameters();
    if (cursor.take("throws")) this.separated("{", () => cursor.type());
    this.#methods.push({ name, at, result, parameters, body: this.#block().body });
  }

  #block(): Statement<"block"> {
    const { at } = this.cursor.token;
    this.cursor.expect("{");
    return { kind: "block", at, body: this.cursor.within("}", () => this.statements()) };
  }

  #body(): Statement {
    const { cursor } = this;
    const { at } = cursor.token;
    if (cursor.is("{")) return this.#block();
    const only = cursor.is(";") ? undefined : this.#statement();
    return { kind: "block", at, body: only ? [only] : [] };
  }

  #condition(): Expression {
    this.cursor.expect("(");
    return this.cursor.within(")", () => this.expression());
  }

  #if(at: number): Statement {
    const { cursor } = this;
    const test = this.#condition();
    const whenTrue = this.#body();
    if (cursor.is(";") && cursor.peek(1).text === "else") cursor.next();
    return { kind: "if", at, test, whenTrue, whenFalse: cursor.take("else") ? this.#body() : undefined };
  }

  #for(at: number): Statement {
    const { cursor } = this;
    cursor.expect("(");
    const variable = cursor.attempt(() => {
      const found = cursor.is(";") ? undefined : this.parameter();
      return cursor.take("in") || cursor.take(":") ? found : undefined;
    });
    if (variable) {
      const items = cursor.within(")", () => this.expression());
      return { kind: "each", at, variable, items, body: this.#body() };
    }
    const head = cursor.within(")", () => {
      const start = cursor.is(";") ? undefined : this.#simple(at);
      cursor.expect(";");
      const test = cursor.is(";") ? undefined : this.expression();
      cursor.expect(";");
      return { start, test, steps: this.separated(")", () => this.expression()) };
    });
    return { kind: "loop", at, ...head, body: this.#body(), testsFirst: true };
  }

  #switch(at: number): Statement {
    const { cursor } = this;
    const value = this.#condition();
    const cases: Case[] = [];
    cursor.expect("{");
    cursor.within("}", () => {
      while (cursor.is("case", "default")) {
        if (cases.some(({ test }) => !test)) throw new Refusal('"default" must be the last case', cursor.token.at);
        const test = cursor.next().text === "case" ? this.expression() : undefined;
        if (cursor.is("->", ",")) throw unsupported("a switch with arrows", at);
        cursor.expect(":");
        cases.push({ test, body: this.statements() });
      }
    });
    return { kind: "switch", at, value, cases };
  }

  #try(at: number): Statement {
    const { cursor } = this;
    if (cursor.is("(")) throw unsupported("a try with resources", at);
    const body = this.#block();
    const catches: Catch[] = [];
    while (cursor.take("catch")) {
      cursor.expect("(");
      catches.push({ ...cursor.within(")", () => this.#caught()), body: this.#block() });
    }
    return { kind: "try", at, body, catches, last: cursor.take("finally") ? this.#block() : undefined };
  }

  #caught(): Omit<Catch, "body"> {
    const { cursor } = this;
    cursor.take("final");
    cursor.take("def");
    const types: TypeName[] = [];
    while (cursor.peek(1).text !== ")") {
      types.push(cursor.type());
      cursor.take("|");
    }
    return { types, name: cursor.name() };
  }

  #assert(at: number): Statement {
    const { cursor } = this;
    const start = cursor.token.at;
    const test = this.expression();
    const written = cursor.source.slice(start, cursor.token.at).trim();
    const message = cursor.take(":") || cursor.take(",") ? this.expression() : undefined;
    return { kind: "assert", at, test, message, written };
  }
}

/** Throws a `Refusal`. */
export function parseScript(text: string): Script {
  return new ScriptReader(new Cursor(tokensOf(text), text)).script();
}
