
// Keeps what the person has typed until it is sent: across the tab's pages, and after its ask has closed.

const shelf = "drafts of " + location.pathname;
const drafts = new Map(); // by the id of their field
try {
  for (const [id, draft] of JSON.parse(sessionStorage.getItem(shelf)) ?? []) drafts.set(id, draft);
} catch {} // where the browser allows no storage, they last as long as the page

function shelve() {
  try {
    sessionStorage.setItem(shelf, JSON.stringify([...drafts]));
  } catch {}
}

document.addEventListener("input", ({ target: field }) => {
  if (!field.id.startsWith("text-")) return;
  if (field.value) drafts.set(field.id, { text: field.value, ask: field.dataset.ask });
  else drafts.delete(field.id);
  shelve();
});

function dropDraft(form) {
  drafts.delete(form.querySelector("[id^=text-]")?.id);
  shelve();
  changePage(() => form.closest(".unsent")?.remove());
}
document.addEventListener("reset", (event) => dropDraft(event.target));

// keepingDrafts makes a change. If that takes away the field that is being typed in, the typing goes on in its card.
function keepingDrafts(change) {
  const { id, selectionStart, selectionEnd } = document.activeElement ?? {};
  change();
  for (const [draftID, draft] of drafts) {
    const present = document.getElementById(draftID);
    if (present && !present.value) present.value = draft.text;
    if (present || [...sending].some((form) => form.elements[draftID])) continue;
    const field = offerAsMessage(draftID, draft);
    if (field && draftID === id) {
      field.focus();
      field.setSelectionRange(selectionStart, selectionEnd);
    }
  }
}

// offerAsMessage gives a reply whose ask has closed a card of its own, and returns the field there.
function offerAsMessage(id, { text, ask }) {
  const card = document.getElementById("unsent-card")?.content.firstElementChild.cloneNode(true);
  if (!card) return null; // this page has no forms
  const field = card.querySelector("textarea");
  field.id = id;
  field.value = text;
  field.dataset.ask = field.form.elements.closed.value = card.querySelector("q").textContent = ask;
  document.getElementById("unsent").append(card);
  return field;
}

changePage(() => keepingDrafts(() => {}));
