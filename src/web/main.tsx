import { render } from "preact";
import { App } from "./app.tsx";
import { listenForKeys } from "./keys.tsx";
import { listenForLinks } from "./route.ts";
import { loadHighlighter } from "./text/code.tsx";

listenForLinks();
listenForKeys();
render(<App />, document.body);
// After the first view, and while the port is still sure to be that of the daemon that served the page.
setTimeout(loadHighlighter, 1000);
