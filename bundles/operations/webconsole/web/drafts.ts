// Edits of configurations that are not saved yet. They outlast a visit to another page, and never leave the memory.
import { useState } from "preact/hooks";
import { events } from "./server.ts";

export type Edits = ReadonlyMap<string, string>;

const drafts = new Map<string, Edits>();

events.addEventListener("session", () => drafts.clear());
window.addEventListener("beforeunload", (event) => {
  if (drafts.size > 0) event.preventDefault();
});

export function useDrafts(): [ReadonlyMap<string, Edits>, (pid: string, edits: Edits) => void] {
  const [, redraw] = useState({});
  const keep = (pid: string, edits: Edits): void => {
    if (edits.size > 0) drafts.set(pid, edits);
    else drafts.delete(pid);
    redraw({});
  };
  return [drafts, keep];
}
