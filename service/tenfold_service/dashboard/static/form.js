// After each change the service draws the form again, so only what applies is there to be sent.
// The entries are kept with the tab's history: Back never rests on what a browser restores.

import { morph } from "./morph.js";

const TYPING_MS = 250;
const form = document.getElementById("job");
const byId = (id) => document.getElementById(id);
let latest = 0;
let timer;
let running = false;
let drawing = Promise.resolve();
let released = Promise.resolve();

function remember() {
  const entries = [...new FormData(form)].filter(([, text]) => text);
  try {
    history.replaceState({ entries }, "");
  } catch {} // Some browsers limit how often.
  return entries;
}

const post = (entries) =>
  fetch(location.href, { method: "POST", body: new URLSearchParams(entries) }).catch(() => null);

function say(message) {
  Object.assign(byId("refusal"), { textContent: message, hidden: false });
}

function showValues(kept) {
  for (const control of form.querySelectorAll("input, select, textarea")) {
    if (control.options) {
      const index = Math.max([...control.options].findIndex((each) => each.defaultSelected), 0);
      if (control.selectedIndex !== index) control.selectedIndex = index;
    } else if (control.type === "checkbox") control.checked = control.defaultChecked;
    else if (control !== kept) control.value = control.defaultValue;
  }
}

// An answer to entries that have changed since is dropped: another is on its way.
async function draw(response, asked) {
  const html = await response?.text().catch(() => "");
  await released;
  if (asked !== latest) return;
  const page = new DOMParser().parseFromString(html ?? "", "text/html");
  const fresh = page.getElementById("job");
  if (!fresh) {
    const reason = page.querySelector("main [role=alert]")?.firstChild?.textContent.trim();
    const guess = response?.status === 401 ? "Sign in again, in another tab." : "The service did not answer.";
    return say(`${reason || guess} What you entered is kept.`);
  }
  const opened = [...fresh.querySelectorAll("details[open]")].map((each) => each.id);
  const wasRestoring = form.inert;
  morph(form, fresh);
  showValues(document.activeElement);
  if (wasRestoring) for (const id of opened) byId(id).open = true;
  for (const each of form.querySelectorAll("details:has(.fault)")) each.open = true;
}

async function redraw(entries) {
  clearTimeout(timer);
  const asked = ++latest;
  form.ariaBusy = "true";
  // One at a time, so that arrowing down a list of targets does not queue work for each.
  drawing = drawing.then(async () => {
    if (asked === latest) await draw(await post([...entries, ["redraw", "1"]]), asked);
  });
  await drawing;
  if (asked === latest) form.ariaBusy = null;
}

async function run() {
  clearTimeout(timer);
  const asked = ++latest;
  running = true;
  const response = await post(remember());
  if (response?.redirected) return location.assign(response.url);
  await draw(response, asked);
  running = false;
  form.ariaBusy = null;
  const faulty = form.querySelector("[aria-invalid], .fault, #refusal:not([hidden])");
  faulty?.focus({ preventScroll: true });
  faulty?.scrollIntoView({ block: "center" });
}

form.addEventListener("input", ({ target }) => {
  if (target.name === "/dataset/target") {
    for (const each of ["/task", "/dataset/positive_label"].map(byId)) if (each) each.value = "";
  }
  const entries = remember();
  latest++;
  form.ariaBusy = "true";
  clearTimeout(timer);
  timer = setTimeout(redraw, target.matches("select, [type=checkbox]") ? 0 : TYPING_MS, entries);
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { submitter } = event;
  if (submitter?.name === "remove") {
    const [row, list] = [submitter.closest(".pair, .row"), submitter.closest("fieldset")];
    row.remove();
    list.lastElementChild.querySelector("input, select").focus();
  }
  if (submitter?.name) redraw(remember());
  else if (!running) run();
});

// Fields that came or went in the middle of a click would move its button away.
addEventListener("pointerdown", ({ target }) => {
  if (!target.closest("button, summary, label, a, [type=checkbox]")) return;
  released = new Promise((release) => {
    for (const end of ["pointerup", "pointercancel", "contextmenu"]) {
      addEventListener(end, () => setTimeout(release), { once: true });
    }
  });
});

async function restore() {
  running = false;
  showValues();
  if (!history.state?.entries) return;
  form.inert = true;
  await redraw(history.state.entries);
  form.inert = false;
}
addEventListener("pageshow", ({ persisted }) => persisted && restore());
restore();
