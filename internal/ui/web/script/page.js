// Keeps the page current.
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

// update leaves the page as it is if it meets an error, and says so above it.
async function update() {
  const turn = ++latest;
  const page = document.getElementById("page");
  const { fresh, trouble } = await fetchPage(page.dataset.version);
  if (turn !== latest) return;
  changePage(() => {
    const banner = document.getElementById("offline");
    banner.hidden = !trouble || document.getElementById("problem") !== null;
    if (trouble && banner.dataset.trouble !== trouble) {
      banner.dataset.trouble = trouble;
      banner.textContent = "This page is out of date: " + trouble;
    }
    if (!fresh) return;
    document.title = fresh.title;
    keepingDrafts(() => patch(page, fresh.getElementById("page")));
  });
  clearTimeout(timer);
  timer = setTimeout(refresh, interval);
}

// fetchPage returns neither a page nor trouble if there is nothing new.
async function fetchPage(version) {
  const stopped = { trouble: "furrow ui has stopped. Start it again, and open its new link." };
  try {
    const response = await fetch(location.href, { headers: { "Furrow-Seen": version } });
    if (response.status === 403) return stopped; // another furrow ui has the port, with another token
    const answer = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok) return { trouble: (answer.getElementById("problem") ?? answer.body).textContent || response.statusText };
    return answer.getElementById("page") ? { fresh: answer } : {};
  } catch {
    return stopped;
  }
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

// A long list of files starts with the chosen one in view.
const chosen = document.querySelector("#made [aria-current]");
if (chosen) chosen.parentNode.scrollTop = chosen.offsetTop - chosen.parentNode.clientHeight / 2;

document.addEventListener("visibilitychange", refresh);
timer = setTimeout(refresh, interval);
