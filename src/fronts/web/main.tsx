import { render } from "preact";
import { App } from "./app.tsx";
import { ClickGuard } from "./guard.ts";
import { listenForKeys } from "./keys.tsx";
import { listenForLinks } from "./route.ts";
import { keepFocus, keepScrolling } from "./scroll-and-focus.ts";

listenForLinks();
listenForKeys();
keepScrolling();
keepFocus();
new ClickGuard().listen();
render(<App />, document.body);
