// Every view has an address of its own.
import { useLayoutEffect, useState } from "preact/hooks";

export type Tab = "" | "agents" | "log" | "changes" | "compare" | "pr" | "timeline" | "cost";

export const agentPath = (id: string, tab: Tab = "") => `/agents/${id}${tab && `/${tab}`}`;
export const openCodePath = (server: string, id = "") => `/opencode/${encodeURIComponent(server)}${id && `/${id}`}`;
export const pathWith = (path: string, query: Record<string, string>) => `${path}?${new URLSearchParams(query)}`;
export const entryPath = (id: string, seq: number) => pathWith(agentPath(id), { at: String(seq) });

/** Names the current entry of the tab's history. */
export function currentVisit(): string {
  if (!history.state) history.replaceState(crypto.randomUUID(), "");
  return history.state;
}

export function navigate(path: string, { replace = false } = {}): void {
  if (replace) history.replaceState(currentVisit(), "", path);
  else history.pushState(crypto.randomUUID(), "", path);
  dispatchEvent(new PopStateEvent("popstate"));
}

export function useAddress(): URL {
  const [address, setAddress] = useState(() => new URL(location.href));
  useLayoutEffect(() => {
    const update = () => setAddress(new URL(location.href));
    addEventListener("popstate", update);
    return () => removeEventListener("popstate", update);
  }, []);
  return address;
}

/** Follows the hub's own links without loading the page again. */
export function listenForLinks(): void {
  document.addEventListener("click", (event) => {
    const path = event.target instanceof Element && event.target.closest("a[href^='/']")?.getAttribute("href");
    if (!path || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(path);
  });
}
