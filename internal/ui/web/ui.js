// Keeps the page current, and sends its forms without leaving it.
"use strict";

const interval = 1000;
let timer;
let latest = 0; // counts requests, so that a slow answer cannot undo a newer one

async function refresh() {
  clearTimeout(timer);
  if (document.hidden) {
    timer = setTimeout(update, 30 * interval); // often enough for the tab's title to say "needs you"
    return;
  }
  await update();
}

async function update() {
  const turn = ++latest;
  const page = document.getElementById("page");
  let html = "";
  let reached = true;
  try {
    const response = await fetch(location.href, { headers: { "Furrow-Seen": page.dataset.version } });
    reached = response.status !== 403; // another furrow ui has the port, with another token
    html = await response.text();
  } catch {
    reached = false;
  }
  if (turn !== latest) return;
  document.getElementById("offline").hidden = reached;
  const fresh = new DOMParser().parseFromString(html, "text/html");
  if (fresh.getElementById("page")) {
    document.title = fresh.title;
    patch(page, fresh.getElementById("page"));
  }
  clearTimeout(timer);
  timer = setTimeout(refresh, interval);
}

// patch makes a node like a fresh one with as little change as it can, so that focus, selection,
// typed text and opened sections stay as the person has them.
function patch(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  if (fresh.hasAttribute("data-seen") || node.isEqualNode(fresh)) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  patchChildren(node, fresh);
}

// An element with an id is only ever patched from the one with the same id. So the form of one ask
// never turns into that of another.
function patchChildren(node, fresh) {
  const ids = new Set([...fresh.children].map((child) => child.id));
  const named = new Map();
  for (const child of [...node.children]) {
    if (child.id && ids.has(child.id)) named.set(child.id, child);
    else if (child.id) child.remove();
  }
  let place = node.firstChild;
  const drop = () => {
    const next = place.nextSibling;
    place.remove();
    place = next;
  };
  for (const wanted of [...fresh.childNodes]) {
    const alike = place && !place.id && place.nodeName === wanted.nodeName;
    const match = wanted.id ? named.get(wanted.id) : alike && place;
    if (!match) {
      node.insertBefore(wanted, place);
      continue;
    }
    while (place !== match && !place.id) drop(); // moving match instead would take the focus from it
    if (place === match) place = place.nextSibling;
    else node.insertBefore(match, place);
    patch(match, wanted);
  }
  while (place) drop();
}

let fading;
function say(words, ok) {
  const reply = document.getElementById("reply");
  reply.textContent = words;
  reply.className = ok ? "" : "bad";
  clearTimeout(fading);
  fading = setTimeout(() => (reply.textContent = ""), ok ? 6000 : 20000);
}

const sending = new WeakSet();
document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (sending.has(form)) return;
  sending.add(form);
  try {
    const body = new URLSearchParams(new FormData(form, event.submitter));
    const response = await fetch(form.action, { method: "POST", body });
    say(await response.text(), response.ok);
    if (response.ok) form.reset();
  } catch {
    say("furrow ui did not answer. See furrow status before you send this again.", false);
  }
  sending.delete(form);
  update();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea")) {
    event.target.form.requestSubmit();
  }
});

document.addEventListener("visibilitychange", refresh);
timer = setTimeout(refresh, interval);
