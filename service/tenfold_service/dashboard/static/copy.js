// The clipboard is there only over HTTPS and on localhost. Elsewhere the text is selected.

document.addEventListener("click", async ({ target }) => {
  const copy = target.closest(".copy button")?.closest(".copy");
  if (!copy) return;
  const [text, status] = ["pre", "[role=status]"].map((each) => copy.querySelector(each));
  try {
    await navigator.clipboard.writeText(text.textContent);
    status.textContent = "Copied.";
  } catch {
    getSelection().selectAllChildren(text);
    status.textContent = "Selected: press Ctrl+C, or ⌘C.";
  }
});
