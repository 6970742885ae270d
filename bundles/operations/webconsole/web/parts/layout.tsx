import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { Diagnosis, Problem } from "../data.ts";
import { clock, moment } from "../format.ts";
import type { Live } from "../live.ts";
import { Icon, type IconName } from "./icon.tsx";

type Children = { children?: ComponentChildren };

interface PageProps extends Children {
  title: string;
  parent?: readonly [title: string, href: string];
  state?: string;
  about?: ComponentChildren;
  actions?: ComponentChildren;
}

export function Page({ title, parent, state, about, actions, children }: PageProps): VNode {
  useEffect(() => {
    document.title = `${title} · Caravanserai`;
  }, [title]);
  return (
    <>
      <header class="page-head">
        <div>
          <h1>
            {parent && (
              <>
                <a href={parent[1]}>{parent[0]}</a>
                <span class="faint"> / </span>
              </>
            )}
            {title}
            {state && <State is={state} />}
          </h1>
          {about && <p class="muted">{about}</p>}
        </div>
        <div class="actions">{actions}</div>
      </header>
      {children}
    </>
  );
}

export function Card({ title, actions, children }: Children & { title?: string; actions?: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={title}>
      {title && (
        <header>
          <h2>{title}</h2>
          <div class="actions">{actions}</div>
        </header>
      )}
      {children}
    </section>
  );
}

export function Tabs({
  tabs,
  current,
}: {
  tabs: readonly (readonly [title: string, href: string])[];
  current: string;
}): VNode {
  return (
    <nav class="tabs" aria-label="Views">
      {tabs.map(([title, href]) => (
        <a href={href} aria-current={title === current ? "page" : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}

export function Empty({ title, icon, children }: Children & { title: string; icon?: IconName }): VNode {
  return (
    <div class="empty">
      {icon && <Icon name={icon} />}
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

const TONES: [RegExp, string][] = [
  [/^(active|started|deployed|completed|listening|live|running|applied)$/i, "good"],
  [/^(fail|refused|dead|blocked|parked)/i, "bad"],
  [/^(suspended|paused|outage|handled.*|partly .*|.*ing)$/i, "warn"],
];

export function State({ is }: { is: string }): VNode {
  return (
    <span class={`state ${TONES.find(([shape]) => shape.test(is))?.[1] ?? ""}`}>
      {is.charAt(0).toUpperCase() + is.slice(1)}
    </span>
  );
}

/** Today's date goes without saying. */
export function When({ time }: { time: string | undefined }): VNode {
  const isToday = time !== undefined && new Date(time).toDateString() === new Date().toDateString();
  return <time title={moment(time)}>{isToday ? clock(time) : moment(time)}</time>;
}

export function ProblemView({
  problem: { code, message, hint, chain = [], file, line, column },
}: {
  problem: Problem;
}): VNode {
  return (
    <div class="problem">
      <p>
        {file && <code>{[file, line, line && column].filter(Boolean).join(":")} </code>}
        {message} <small class="faint">{code}</small>
      </p>
      {[...chain, hint].filter(Boolean).map((text) => (
        <p class="muted">{text}</p>
      ))}
    </div>
  );
}

export function Alert({ problem }: { problem: Problem | undefined }): VNode | null {
  return problem ? (
    <div class="alert bad" role="alert">
      <ProblemView problem={problem} />
    </div>
  ) : null;
}

export function Reasons({ of: { problems, update, conditions = [] } }: { of: Diagnosis }): VNode {
  return (
    <>
      {problems.map((problem) => (
        <ProblemView problem={problem} />
      ))}
      {update && <p>An update is {update.state}; the previous revision stays in force.</p>}
      {update?.problems.map((problem) => (
        <ProblemView problem={problem} />
      ))}
      {conditions.map(({ topic, reason }) => (
        <p>
          <span class="muted">{topic}:</span> {reason}
        </p>
      ))}
    </>
  );
}

/** The result once it is there; else why it is not. `feature` is the one that brings the command. */
export function Loaded<T>({
  live,
  feature,
  children,
}: {
  live: Live<T>;
  feature?: string;
  children: (data: T) => ComponentChildren;
}): VNode {
  const { data, problem } = live;
  if (data !== undefined) return <>{children(data)}</>;
  if (!problem)
    return (
      <div class="loading" role="status">
        Loading…
      </div>
    );
  if (problem.code === "COMMAND_UNKNOWN" && feature) {
    return (
      <Empty icon="features" title={`The feature ${feature} is not running`}>
        Install it under <a href="#/features">Features</a>.
      </Empty>
    );
  }
  return <Alert problem={problem} />;
}

export function Facts({ of }: { of: readonly (readonly [string, ComponentChildren])[] }): VNode {
  return (
    <dl class="facts">
      {of
        .filter(([, value]) => value !== undefined)
        .map(([name, value]) => (
          <>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </>
        ))}
    </dl>
  );
}

export function Figures({ of }: { of: readonly (readonly [name: string, value: string, bad?: boolean])[] }): VNode {
  return (
    <dl class="figures">
      {of.map(([name, value, bad]) => (
        <div>
          <dt>{name}</dt>
          <dd class={bad ? "bad" : ""}>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/**
 * Whether a scroll has left its pane at the last lines. The pane is taken from the event, which can arrive after the
 * page has gone and its references are empty.
 */
export function endedAtBottom(scroll: Event): boolean {
  const { scrollHeight, scrollTop, clientHeight } = scroll.currentTarget as Element;
  return scrollHeight - scrollTop - clientHeight < 24;
}
