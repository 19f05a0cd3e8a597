// The console's entry: signs in, follows the server, and shows the page.

import { soundAlarms } from "./core/alarm.js";
import { get, session } from "./core/api.js";
import { useCell } from "./core/cell.js";
import { follow } from "./core/live.js";
import { route } from "./core/router.js";
import {
  html,
  render,
  useEffect,
  useErrorBoundary,
  useLayoutEffect,
  useRef,
  useState,
} from "./core/view.js";
import { SignIn } from "./pages/sign-in.js";
import { Empty, Loading } from "./parts/states.js";
import { Bar } from "./shell/bar.js";
import { pageFor } from "./shell/pages.js";
import { Strip } from "./shell/strip.js";

/** A page that fails must not stay on the screen with its last figures, nor take the strip along. */
function Guarded({ children }) {
  const [error] = useErrorBoundary(reportError);
  if (!error) return children;
  return html`
    <${Empty} icon="critical" title="This page has failed">
      <p>${error.message}</p>
      <button onClick=${() => location.reload()}>Load it again</button>
    <//>
  `;
}

function Console() {
  const current = useCell(route);
  const main = useRef();
  const page = current.parts.slice(0, 3).join("/");
  const opened = useRef(page);
  useEffect(follow, []);
  useEffect(soundAlarms, []);
  useLayoutEffect(() => {
    if (opened.current === page) return;
    opened.current = page;
    main.current.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page]);
  return html`
    <button class="skip" onClick=${() => main.current.focus()}>Skip to the page</button>
    <div class="top">
      <${Bar} current=${current.parts[0]} />
      <${Strip} />
    </div>
    <main ref=${main} tabindex="-1"><${Guarded} key=${page}>${pageFor(current)}<//></main>
  `;
}

function Starting() {
  const [error, setError] = useState(null);
  useEffect(() => {
    const ask = () => get("session", 10).then((found) => session.set(found), setError);
    const timer = setTimeout(ask, error ? 2000 : 0);
    return () => clearTimeout(timer);
  }, [error]);
  if (!error) return html`<${Loading} />`;
  return html`
    <${Empty} icon="blind" title="No connection to the server"><p>${error.message} Trying again…</p><//>
  `;
}

function App() {
  const current = useCell(session);
  if (current === undefined) return html`<${Starting} />`;
  return current ? html`<${Console} />` : html`<${SignIn} />`;
}

if (new URLSearchParams(location.search).has("link")) {
  session.listen(
    (found) => found && history.replaceState(null, "", location.pathname + location.hash),
  );
}
render(html`<${App} />`, document.getElementById("app"));
