import { render, type VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { go, href, useAddress } from "./address.ts";
import type { Role, SessionInfo } from "./data.ts";
import { ignoreDoubleClicks } from "./double-clicks.ts";
import { useCall, useCommand, useEvent } from "./live.ts";
import { AddedPageView } from "./pages/added.tsx";
import { Bundles } from "./pages/bundles.tsx";
import { Configuration } from "./pages/configuration.tsx";
import { Find } from "./pages/find.tsx";
import { Features, Services } from "./pages/inventory.tsx";
import { Log } from "./pages/log.tsx";
import { SystemMapPage } from "./pages/map.tsx";
import { Overview } from "./pages/overview.tsx";
import { ParkedPage } from "./pages/parked.tsx";
import { Queues } from "./pages/queues.tsx";
import { Releases } from "./pages/releases.tsx";
import { Routes } from "./pages/routes.tsx";
import { Shell } from "./pages/shell.tsx";
import { SignIn } from "./pages/sign-in.tsx";
import { Workers } from "./pages/workers.tsx";
import { Notices, notify } from "./parts/action.tsx";
import { Icon, type IconName } from "./parts/icon.tsx";
import { Empty, Loaded, Page } from "./parts/layout.tsx";
import { call, events, isSignedIn, problemOf, setToken } from "./server.ts";
import { Rights } from "./session.ts";

const THEME = "serai.theme";

interface Section {
  readonly id: string;
  readonly title: string;
  readonly icon: IconName;
  /** Typed after `g`, it opens the section. */
  readonly key: string;
  readonly group?: string;
  readonly View: (props: { path: string[] }) => VNode;
}

const SECTIONS: readonly Section[] = [
  { id: "", title: "Overview", icon: "overview", key: "o", View: Overview },
  { id: "find", title: "Find", icon: "find", key: "i", View: Find },
  { id: "map", title: "Map", icon: "map", key: "m", group: "Flows", View: SystemMapPage },
  { id: "routes", title: "Routes", icon: "routes", key: "r", View: Routes },
  { id: "queues", title: "Queues", icon: "queues", key: "q", View: Queues },
  { id: "parked", title: "Parked", icon: "failed", key: "d", View: ParkedPage },
  { id: "bundles", title: "Bundles", icon: "bundles", key: "b", group: "Container", View: Bundles },
  { id: "releases", title: "Releases", icon: "releases", key: "e", View: Releases },
  { id: "workers", title: "Workers", icon: "workers", key: "w", View: Workers },
  { id: "features", title: "Features", icon: "features", key: "f", View: Features },
  { id: "services", title: "Services", icon: "services", key: "v", View: Services },
  { id: "configuration", title: "Configuration", icon: "configuration", key: "c", View: Configuration },
  { id: "log", title: "Log", icon: "log", key: "l", group: "Tools", View: Log },
  { id: "shell", title: "Shell", icon: "shell", key: "s", View: Shell },
];

function switchTheme(): void {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
  localStorage.setItem(THEME, dataset.theme);
}

function useShortcuts(): void {
  const previous = useRef("");
  useEvent(document, "keydown", (event: KeyboardEvent) => {
    if (
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      (event.target as Element).closest("input, textarea, select, dialog")
    )
      return;
    const section = previous.current === "g" && SECTIONS.find(({ key }) => key === event.key);
    previous.current = event.key;
    if (section) go(section.id);
    else if (event.key === "/") document.querySelector<HTMLElement>("main input[type=search]")?.focus();
    else return;
    event.preventDefault();
  });
}

function Sidebar({ session, address }: { session: SessionInfo; address: string[] }): VNode {
  const signOut = (): void => {
    void call("sign-out").then(
      () => setToken(undefined),
      // The session would live on unseen.
      (error: unknown) => notify({ ...problemOf(error), hint: "You are still signed in. Try again." }),
    );
  };
  const current = (is: boolean): "page" | undefined => (is ? "page" : undefined);
  return (
    <aside class="sidebar">
      <div class="brand">
        <img src="icon.svg" alt="" />
        <div>
          <strong>Caravanserai</strong>
          <small class="muted" title={session.home}>
            {session.home}
          </small>
        </div>
      </div>
      <nav aria-label="Pages">
        {SECTIONS.map(({ id, title, icon, key, group }) => (
          <>
            {group && <h2>{group}</h2>}
            <a href={href(id)} aria-current={current(id === (address[0] ?? ""))}>
              <Icon name={icon} />
              {title}
              <kbd aria-hidden="true">g {key}</kbd>
            </a>
          </>
        ))}
        {session.pages.length > 0 && <h2>From bundles</h2>}
        {session.pages.map(({ id, title }) => (
          <a href={href("pages", id)} aria-current={current(address[0] === "pages" && address[1] === id)}>
            <Icon name="page" />
            {title}
          </a>
        ))}
      </nav>
      <footer>
        <div>
          <strong>{session.name}</strong>
          <small class="muted">{session.role}</small>
        </div>
        <button type="button" class="plain" title="Light or dark" aria-label="Light or dark" onClick={switchTheme}>
          <Icon name="theme" />
        </button>
        <button type="button" class="plain" title="Sign out" aria-label="Sign out" onClick={signOut}>
          <Icon name="leave" />
        </button>
      </footer>
    </aside>
  );
}

function Console({ address }: { address: string[] }): VNode {
  const session = useCall<SessionInfo>("session", {}, { every: 3000 });
  const commands = useCommand<{ name: string; role: Role }[]>(["shell:help"], { every: 60_000 });
  const role = session.data?.role ?? "viewer";
  const rights = useMemo(
    () => ({ role, needed: new Map(commands.data?.map((command) => [command.name, command.role])) }),
    [role, commands.data],
  );
  const main = useRef<HTMLElement>(null);
  const [section = "", ...path] = address;
  useShortcuts();
  useEffect(() => {
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
    main.current?.scrollTo(0, 0);
  }, [address.join("/")]);
  const View = SECTIONS.find(({ id }) => id === section)?.View;
  const added = section === "pages" && session.data?.pages.find(({ id }) => id === path[0]);
  const unknown = (
    <Page title="Not found">
      <Empty title="There is no such page">
        Go to the <a href="#/">overview</a>.
      </Empty>
    </Page>
  );
  const otherPage = added ? <AddedPageView key={added.id} page={added} /> : unknown;
  return (
    <Loaded live={commands.data ? session : { problem: commands.problem }}>
      {(info) => (
        <Rights.Provider value={rights}>
          <button type="button" class="skip" onClick={() => main.current!.focus()}>
            Skip to the page
          </button>
          <Sidebar session={info} address={address} />
          <main ref={main} tabIndex={-1}>
            {session.problem && (
              <p class="alert warn" role="alert">
                The container does not answer, so these figures are old. Trying again…
              </p>
            )}
            {View ? <View path={path} /> : otherPage}
          </main>
          <Notices />
        </Rights.Provider>
      )}
    </Loaded>
  );
}

function App(): VNode {
  const address = useAddress();
  const [signIns, setSignIns] = useState(0);
  useEvent(events, "session", () => setSignIns(signIns + 1));
  useEvent(window, "storage", (event: StorageEvent) => event.key !== THEME && setSignIns(signIns + 1));
  const link = address[0] === "link" ? address[1] : undefined;
  return isSignedIn() && !link ? <Console key={signIns} address={address} /> : <SignIn link={link} />;
}

ignoreDoubleClicks();
document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
render(<App />, document.body.appendChild(Object.assign(document.createElement("div"), { id: "app" })));
