// A browser, kept off the network, on the hub of a real daemon. It is Chromium, unless HUB_FIREFOX names a Firefox.
import { chromium, firefox } from "playwright-core";
import { CHROMIUM } from "../support/needs.ts";

export const FIREFOX = process.env.HUB_FIREFOX;

export const SCREENS = {
  desktop: { viewport: { width: 1280, height: 800 } },
  phone: { viewport: { width: 390, height: 800 }, isMobile: !FIREFOX, hasTouch: true },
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

/** A stock Firefox, over WebDriver BiDi. Playwright's usual way needs a patched one. */
export function launchFirefox(executablePath) {
  return firefox.launch({
    channel: "moz-firefox",
    executablePath,
    env: { PATH: process.env.PATH },
    firefoxUserPrefs: { "network.dns.disabled": true, "network.proxy.type": 0 },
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
    /** Comes from elsewhere, as a person who has looked for the button does. */
    press: (name) => page.mouse.move(0, 0).then(() => page.getByRole("button", { name, exact: true }).click()),
    button: (name) => page.getByRole("button", { name, exact: true }),
    box: (name) => page.getByLabel(name, { exact: true }),
    go: (path) => page.goto(origin + path),
    overflows: () => page.evaluate(() => document.documentElement.scrollWidth > innerWidth),
    tab: (name) => page.getByRole("navigation", { name: "Views" }).getByRole("link", { name }).click(),
    /** Waits until the agent being shown has this standing. */
    stands: (label) => page.locator(".title .badge", { hasText: label }).waitFor(),
    async [Symbol.asyncDispose]() {
      await context.close();
      if (problems.length > 0) throw new Error(`The page misbehaved:\n${problems.join("\n")}`);
    },
  };
}
