// Keeps a page current. While <main> has `data-refresh` (seconds), the page is fetched again.
// Other pages of a signed-in viewer only ask whether the cookie still stands for that viewer.

import { morph } from "./morph.js";

const IDLE_SECONDS = 10;
const main = document.querySelector("main");
const { viewer, viewerCheck } = document.body.dataset;
let latest = 0;
let timer;

const ask = (address, options) => fetch(address, { signal: AbortSignal.timeout(15_000), ...options });
const sayStale = (stale) => (document.getElementById("stale").hidden = !stale);

async function load() {
  const response = await ask(main.dataset.refresh ? location.href : viewerCheck);
  if (response.status >= 429) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!fresh.querySelector("main#main")) throw new Error("This answer is not the service's.");
  return fresh;
}

function show(fresh) {
  if (fresh.body.dataset.viewer !== viewer) return location.replace(location.pathname + location.search);
  // While a mouse button is down, a row that grew would carry its link away from the click.
  if (!main.dataset.refresh || main.matches(":active")) return;
  morph(main, fresh.querySelector("main"));
  document.title = fresh.title;
}

async function refresh() {
  const mine = ++latest;
  clearTimeout(timer);
  if (!document.hidden && (main.dataset.refresh || viewerCheck)) {
    const fresh = await load().catch(() => null);
    if (mine !== latest) return;
    sayStale(!fresh);
    if (fresh) show(fresh);
  }
  refreshLater();
}

function refreshLater() {
  timer = setTimeout(refresh, 1000 * (main.dataset.refresh ?? IDLE_SECONDS));
}

// Such a form must be safe to send twice: a refusal is sent again, to show its page.
main.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-in-place]")) return;
  event.preventDefault();
  const row = form.closest("li");
  const answer = await ask(form.action, { method: "POST", redirect: "manual" }).catch(() => null);
  if (!answer) return sayStale(true);
  if (answer.type !== "opaqueredirect") return form.submit();
  await refresh();
  if (document.activeElement === document.body) {
    row.querySelector("[data-in-place] button")?.focus({ preventScroll: true });
  }
});

// The second half of a double click would land on the opposite button.
main.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("[data-in-place]")) event.preventDefault();
});

// After Back, a browser may show what was last typed beside results that it did not filter.
addEventListener("pageshow", (event) => {
  for (const form of document.querySelectorAll("form.filters")) form.reset();
  if (event.persisted) refresh();
});
addEventListener("focus", refresh);
document.addEventListener("visibilitychange", refresh);
refreshLater();
