// Sends the file as a raw body, as the API takes it. The page stays, so a file that is refused
// can be sent again with the option that settles it.

const root = new URL("..", import.meta.url); // Above /static, with any path prefix.
const form = document.getElementById("upload");
const [picker, refusal, options, sent] = ["file", "refusal", "options", "sent"].map((id) =>
  document.getElementById(id),
);
const fields = [...options.querySelectorAll("[name]")];
let sending = false;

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
  if (!messy.length) return location.assign(`${root}new/${id}`);
  refuse({ detail: `${messy[0].problem.detail} ` });
  const textContent = `Or go on without ${messy.length > 1 ? `${messy.length} such columns` : "that column"}.`;
  refusal.append(Object.assign(document.createElement("a"), { href: `${root}new/${id}`, textContent }));
}

function send(file) {
  // Unlike fetch, this reports how much has been sent.
  const request = new XMLHttpRequest();
  request.open("POST", `${root}uploads?${query(file)}`);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => (sent.value = loaded / (total || 1));
  request.upload.onload = () => sent.removeAttribute("value");
  request.onloadend = () => {
    sending = false;
    sent.hidden = true;
    if (request.status === 201) accept(request.response);
    else refuse(request.response ?? { detail: "The upload was cut off. Choose the file again and retry." });
  };
  sending = true;
  sent.hidden = false;
  request.send(file);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (sending) return;
  refusal.hidden = true;
  fields.forEach((field) => field.removeAttribute("aria-invalid"));
  const [file] = picker.files;
  const limit = Number(form.dataset.limit);
  if (file.size <= limit) send(file);
  else refuse({ detail: `The file is larger than the limit of ${limit.toLocaleString("en")} bytes.` });
});
