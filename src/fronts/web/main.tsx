import { render } from "preact";
import { App } from "./app.tsx";
import { listenForKeys } from "./keys.tsx";
import { listenForLinks } from "./route.ts";

listenForLinks();
listenForKeys();
render(<App />, document.body);
