// Chromium, kept off the network, on the hub of a real daemon.
import { chromium } from "playwright-core";
import { CHROMIUM } from "../support/needs.ts";

export const SCREENS = {
  desktop: { viewport: { width: 1280, height: 800 } },
  phone: { viewport: { width: 390, height: 800 }, isMobile: true, hasTouch: true },
};

export function launchChromium() {
  if (!CHROMIUM) throw new Error("The hub is tested in Chromium. Put `chromium` on PATH.");
  return chromium.launch({
    executablePath: CHROMIUM,
    env: { PATH: process.env.PATH },
    args: [
      "--disable-background-networking",
      "--disable-component-update",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}

/** A browser profile of its own. Disposing of it fails on any script error, or request to another origin. */
export async function openHub(browser, url, options = SCREENS.desktop) {
  const context = await browser.newContext(options);
  const { origin } = new URL(url);
  const problems = [];
  context.setDefaultTimeout(30_000);
  context.on("weberror", (error) => problems.push(error.error().stack || error.error().message));
  context.on(
    "request",
    (request) => request.url().startsWith("http") && !request.url().startsWith(origin) && problems.push(request.url()),
  );
  context.on("console", (message) => /Content.Security.Policy/.test(message.text()) && problems.push(message.text()));
  const page = await context.newPage();
  await page.goto(url);
  return {
    page,
    context,
    origin,
    transcript: page.getByRole("log"),
    press: (name) => page.getByRole("button", { name, exact: true }).click(),
    tab: (name) => page.getByRole("navigation", { name: "Views" }).getByRole("link", { name }).click(),
    /** Waits until the agent being shown has this standing. */
    stands: (label) => page.locator(".title .badge", { hasText: label }).waitFor(),
    async [Symbol.asyncDispose]() {
      await context.close();
      if (problems.length > 0) throw new Error(`The page misbehaved:\n${problems.join("\n")}`);
    },
  };
}
