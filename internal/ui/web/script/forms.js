
// Sends the page's forms without leaving it, and sees that one gesture is one action.

// How long a person may take to notice that the page has changed, in milliseconds. A double click or tap takes less.
const reaction = 700;
let sentAt = -Infinity;

// hold keeps the pointer from pressing a button for that long. The button's fading in is the record of it.
function hold(button) {
  button.animate({ opacity: 0.4, offset: 0 }, reaction);
}
const held = (button) => button.getAnimations().length > 0;
const buttons = () => [...document.querySelectorAll("button")];

// changePage holds each button that a change puts where the person was aiming at something else.
function changePage(change) {
  const places = new Map(buttons().map((button) => [button, button.getBoundingClientRect()]));
  change();
  for (const button of buttons()) {
    const was = places.get(button);
    const is = button.getBoundingClientRect();
    if (!was || Math.hypot(is.x - was.x, is.y - was.y) > 4) hold(button);
  }
}
buttons().forEach(hold); // the first half of a double click may have led to this page

document.addEventListener("click", (event) => {
  const control = event.target.closest("button, a, label, summary, [type=checkbox]");
  if (!control || event.detail === 0) return; // a key acts on what has the focus, wherever that has moved
  const isButton = control.matches("button");
  if (event.timeStamp - sentAt < reaction || (isButton && event.detail > 1)) {
    event.preventDefault();
  } else if (isButton && held(control)) {
    event.preventDefault();
    say("The page changed just as you pressed, so nothing was done. Have a look, and press again.", false);
  }
}, { capture: true });

document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  const sends = event.target.matches("textarea") ? event.ctrlKey || event.metaKey : event.target.form;
  if (sends && event.repeat) event.preventDefault();
  else if (sends && event.target.matches("textarea")) event.target.form.requestSubmit();
});

let fading;
function say(words, ok) {
  const reply = document.getElementById("reply");
  reply.textContent = words;
  reply.className = ok ? "" : "bad";
  clearTimeout(fading);
  fading = setTimeout(() => (reply.textContent = ""), ok ? 6000 : 20000);
}

const sending = new Set();
document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (sending.has(form)) return;
  sending.add(form);
  sentAt = performance.now();
  buttons().forEach(hold);
  const typed = form.querySelector("[id^=text-]");
  const sent = typed?.value;
  try {
    const body = new URLSearchParams(new FormData(form, event.submitter));
    const response = await fetch(form.action, { method: "POST", body });
    say(await response.text(), response.ok);
    if (response.ok && form.dataset.then && location.pathname !== "/") location.assign(form.dataset.then);
    if (response.ok && typed?.value === sent) { // or they have typed on meanwhile
      form.reset();
      dropDraft(form); // it may have left the page, where its reset goes unheard
    }
  } catch {
    say("furrow ui did not answer. Once it is back, see whether this took effect before you send it again.", false);
  }
  sending.delete(form);
  update();
});
