// Keeps a page current. While <main> has `data-refresh` (seconds), the page is fetched again and
// each `data-live` part that changed is swapped in. A new `data-stage` swaps all of <main>.

const main = document.querySelector("main");
const FOCUSABLE = "a, button, input, select, summary, [tabindex]";

function swap(part, fresh) {
  const focused = part.contains(document.activeElement) && document.activeElement;
  const scrolled = [...part.querySelectorAll(".scroll")].map((each) => each.scrollLeft);
  part.replaceChildren(...fresh.childNodes);
  part.querySelectorAll(".scroll").forEach((each, at) => (each.scrollLeft = scrolled[at] ?? 0));
  if (focused) {
    const tag = focused.cloneNode();
    const twin = [...part.querySelectorAll(FOCUSABLE)].find((each) => tag.isEqualNode(each.cloneNode()));
    (twin ?? main).focus({ preventScroll: true });
  }
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(30_000) });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const freshMain = fresh.querySelector("main");
  if (!freshMain || !(response.ok || response.status === 409)) throw new Error(response.statusText);
  if (freshMain.dataset.stage !== main.dataset.stage) {
    swap(main, freshMain);
  } else {
    for (const part of main.querySelectorAll("[data-live]")) {
      const freshPart = fresh.getElementById(part.id);
      if (!part.isEqualNode(freshPart)) swap(part, freshPart);
    }
  }
  for (const name of Object.keys(main.dataset)) delete main.dataset[name];
  Object.assign(main.dataset, freshMain.dataset);
}

while (main.dataset.refresh) {
  await new Promise((wake) => setTimeout(wake, 1000 * main.dataset.refresh));
  if (document.hidden) continue;
  const updated = await refresh().then(() => true, () => false);
  document.getElementById("stale").hidden = updated;
}
