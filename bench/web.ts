// The hub's first view of a tree with 1,000 agents, 100 of them streaming, whose root has 10,000 messages.
import { Scene, until } from "../test/support/scene.ts";
import { launchChromium, SCREENS } from "../test/web/browser.ts";
import { median, rounded } from "./figures.ts";
import { seedStore } from "./seed.ts";

const AGENTS = 1000;
const STREAMING = 100;
const MESSAGES = 10_000;
const TRIES = 5;

/** Runs in the page: notes the time from the start of navigation to the frame after all the selectors match. */
function noteFirstView(selectors) {
  globalThis.firstView = new Promise((resolve, reject) => {
    setTimeout(reject, 20_000, new Error(`The page never showed ${selectors}.`));
    const observer = new MutationObserver(() => {
      if (!selectors.every((selector) => document.querySelector(selector))) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    });
    observer.observe(document, { childList: true, subtree: true });
  });
}

/** Each try has a new profile, so nothing is cached. The page's CPU time is the figure that a busy machine leaves alone. */
async function firstView(browser, name, url, selectors) {
  const [times, cpuTimes] = [[], []];
  for (let index = 0; index < TRIES; index++) {
    const page = await browser.newPage(SCREENS.desktop);
    const devtools = await page.context().newCDPSession(page);
    await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
    await page.addInitScript(noteFirstView, selectors);
    await page.goto(url, { waitUntil: "commit" });
    times.push(await page.evaluate(() => globalThis.firstView));
    const { metrics } = await devtools.send("Performance.getMetrics");
    cpuTimes.push(metrics.find((metric) => metric.name === "TaskDuration").value * 1000);
    await page.close();
  }
  return { [`ms to ${name}`]: rounded(median(times)), [`page CPU ms for ${name}`]: rounded(median(cpuTimes)) };
}

export async function benchWeb() {
  let streams = 0;
  const script = () => {
    streams++;
    return { text: "A few more **words** of a reply.\n\n".repeat(2000), chunks: 6000, chunkDelayMs: 50 };
  };
  const settings = { limits: { requests: STREAMING, children: STREAMING } };
  await using scene = new Scene(script, { settings, serve: { record: false } });
  const [root] = await seedStore(scene, { children: AGENTS - 1, rootEntries: MESSAGES });
  const workers = (await scene.client.call("list", {})).slice(-STREAMING);
  await Promise.all(workers.map(({ id }) => scene.client.call("send", { to: id, text: "Go on." })));
  await until(() => streams === STREAMING);

  const linkTo = async (target?) => (await scene.client.call("web", { target })).url;
  // From source, the first request builds the page.
  await fetch(await linkTo());
  await using browser = await launchChromium();
  const streaming = await linkTo(workers[0].id);
  return {
    ...(await firstView(browser, "the long conversation", await linkTo(root), [".item", ".entry.is-call"])),
    ...(await firstView(browser, "a streaming agent", streaming, [".item", ".transcript > .markdown"])),
    ...(await firstView(browser, "the list of trees", await linkTo(), [".row"])),
  };
}

if (import.meta.main) console.table(await benchWeb());
