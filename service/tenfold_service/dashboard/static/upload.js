// Sends the file as a raw body, as the API takes it. The page stays, so a file that is refused
// can be sent again with the option that settles it.

const root = new URL("..", import.meta.url); // Above /static, with any path prefix.
const form = document.getElementById("upload");
const ids = ["file", "refusal", "options", "given", "cleared", "sent"];
const [picker, refusal, options, given, cleared, sent] = ids.map((id) => document.getElementById(id));
const fields = [...options.querySelectorAll("[name]")];
let sending = null;
let hasChosen = false;

const filled = () => fields.filter((field) => field.value);

// They stay in view while their section is closed.
function showOptions() {
  given.textContent = filled().map((field) => `${field.name}: ${field.value}`).join(", ");
}

function forgetRefusal() {
  refusal.hidden = true;
  fields.forEach((field) => field.removeAttribute("aria-invalid"));
}

function query(file) {
  const entries = fields.flatMap((field) =>
    field.value.split("\n").filter(Boolean).map((line) => [field.name, line]),
  );
  return new URLSearchParams([["filename", file.name], ...entries]);
}

function refuse({ detail, errors = [] }) {
  const named = errors.flatMap((error) => error.pointer.split("/"));
  named.push(detail.match(/\bread\.(\w+)/)?.[1]);
  const [field] = named.flatMap((name) => fields.filter((each) => each.name === name));
  if (field || detail.includes("read.")) options.open = true;
  (field?.closest("label") ?? options).before(refusal);
  refusal.textContent = detail;
  refusal.hidden = false;
  refusal.scrollIntoView({ block: "center" });
  field?.setAttribute("aria-invalid", "true");
  field?.focus();
}

// A column that could not be read can be settled here, or left out of the job.
function accept({ id, columns }) {
  const messy = columns.filter((column) => column.problem);
  const href = form.dataset.next.replace("/new/ID", `/new/${id}`);
  if (!messy.length) return location.assign(href);
  refuse({ detail: `${messy[0].problem.detail} ` });
  const textContent = `Or go on without ${messy.length > 1 ? `${messy.length} such columns` : "that column"}.`;
  refusal.append(Object.assign(document.createElement("a"), { href, textContent }));
}

function stop() {
  const request = sending;
  sending = null;
  request?.abort();
  sent.hidden = true;
}

function send(file) {
  // Unlike fetch, this reports how much has been sent.
  const request = new XMLHttpRequest();
  request.open("POST", `${root}uploads?${query(file)}`);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => (sent.value = loaded / (total || 1));
  request.upload.onload = () => sent.removeAttribute("value");
  request.onloadend = () => {
    if (sending !== request) return;
    sending = null;
    sent.hidden = true;
    if (request.status === 201) accept(request.response);
    else refuse(request.response ?? { detail: "The upload was cut off. Choose the file again and retry." });
  };
  sending = request;
  sent.hidden = false;
  request.send(file);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (sending) return;
  forgetRefusal();
  const [file] = picker.files;
  const limit = Number(form.dataset.limit);
  if (file.size <= limit) send(file);
  else refuse({ detail: `The file is larger than the limit of ${limit.toLocaleString("en")} bytes.` });
});

// Options belong to one file: the first that is chosen, or that of the job which they came from.
picker.addEventListener("change", () => {
  const name = picker.files[0]?.name;
  const isAnother = hasChosen || (form.dataset.file ?? name) !== name;
  cleared.hidden = !(isAnother && filled().length);
  if (isAnother) fields.forEach((field) => (field.value = ""));
  hasChosen = true;
  stop();
  forgetRefusal();
  showOptions();
});
options.addEventListener("input", showOptions);

// After Back, a browser may put back the file, the options, both or neither. Start afresh.
function reset() {
  form.reset();
  hasChosen = false;
  cleared.hidden = true;
  forgetRefusal();
  showOptions();
}
addEventListener("pagehide", reset);
addEventListener("pageshow", ({ persisted }) => {
  const [{ type }] = performance.getEntriesByType("navigation");
  if (persisted || type !== "navigate") reset();
});
showOptions();
