import { render } from "preact";
import { App } from "./app.tsx";
import { ClickGuard } from "./guard.ts";
import { listenForKeys } from "./keys.tsx";
import { keepFocus, keepScrolling } from "./place.ts";
import { listenForLinks } from "./route.ts";

listenForLinks();
listenForKeys();
keepScrolling();
keepFocus();
new ClickGuard().listen();
render(<App />, document.body);
