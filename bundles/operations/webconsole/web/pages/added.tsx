// The pages that bundles add.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { AddedPage, Problem } from "../data.ts";
import { asText, heading } from "../format.ts";
import { useCommand } from "../live.ts";
import { Alert, Card, Empty, Facts, Loaded, Page } from "../parts/layout.tsx";
import { columnsOf, Table, type AnyRow } from "../parts/table.tsx";
import { invoke, problemOf, type Words } from "../server.ts";

type Draw = (
  element: HTMLElement,
  tools: { invoke: (words: Words) => Promise<unknown>; signal: AbortSignal },
) => unknown;

const isRow = (value: unknown): value is AnyRow => typeof value === "object" && value !== null && !Array.isArray(value);

function Result({ words }: { words: Words }): VNode {
  const view = (result: unknown): VNode => {
    if (Array.isArray(result) && result.every(isRow))
      return <Table noun="rows" rows={result} columns={columnsOf(result)} empty={<Empty title="Nothing to show" />} />;
    const facts = isRow(result) && (
      <Facts of={Object.entries(result).map(([key, value]) => [heading(key), asText(value)])} />
    );
    return <div class="snapshot">{facts || <pre>{asText(result)}</pre>}</div>;
  };
  return (
    <Card>
      <Loaded live={useCommand<unknown>(words)}>{view}</Loaded>
    </Card>
  );
}

function Script({ path }: { path: string }): VNode {
  const element = useRef<HTMLDivElement>(null);
  const [problem, setProblem] = useState<Problem>();
  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    (import(new URL(path, location.href).href) as Promise<{ default: Draw }>)
      .then(
        (module) =>
          signal.aborted || module.default(element.current!, { invoke: (words) => invoke(words, signal), signal }),
      )
      .catch((error: unknown) => setProblem(problemOf(error)));
    return () => leaving.abort();
  }, []);
  return (
    <>
      <Alert problem={problem} />
      <div ref={element} />
    </>
  );
}

export function AddedPageView({ page: { title, command, script } }: { page: AddedPage }): VNode {
  return (
    <Page title={title}>
      {command && <Result words={command} />}
      {script && <Script key={script} path={script} />}
    </Page>
  );
}
