// Every view has an address of its own.
import { useLayoutEffect, useState } from "preact/hooks";

export type Tab = "" | "agents" | "log" | "changes" | "timeline" | "cost";

export const agentPath = (id: string, tab: Tab = "") => `/agents/${id}${tab && `/${tab}`}`;
export const openCodePath = (server: string) => `/opencode/${encodeURIComponent(server)}`;
export const pathWith = (path: string, query: Record<string, string>) => `${path}?${new URLSearchParams(query)}`;

export function navigate(path: string, { replace = false } = {}): void {
  if (replace) history.replaceState(null, "", path);
  else history.pushState(null, "", path);
  dispatchEvent(new PopStateEvent("popstate"));
}

export function useAddress(): URL {
  const [href, setHref] = useState(location.href);
  useLayoutEffect(() => {
    const update = () => setHref(location.href);
    addEventListener("popstate", update);
    return () => removeEventListener("popstate", update);
  }, []);
  return new URL(href);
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
