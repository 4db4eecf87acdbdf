// Every page works without this. It keeps them current, copies, and shows times in the reader's zone.
"use strict";

const PULSE_MS = 2000;
const REDRAW_MS = 30000;
const TITLE = document.title;

function localiseTimes(within) {
  for (const time of within.querySelectorAll("time[datetime]")) {
    const moment = new Date(time.dateTime);
    const format = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
    if (!("short" in time.dataset)) format.second = "2-digit";
    if (moment.getFullYear() !== new Date().getFullYear()) format.year = "numeric";
    time.textContent = moment.toLocaleString(undefined, format);
  }
}

async function get(address, timeout = 10000) {
  const response = await fetch(address, { signal: AbortSignal.timeout(timeout) });
  if (response.redirected) location.assign(location.pathname + location.search); // The session has ended.
  if (!response.ok) throw new Error(`${address} answered ${response.status}`);
  return response;
}

// A `.part` never holds a form or the values that one decides on, so those cannot change under a finger.
async function redraw(address, timeout) {
  const page = new DOMParser().parseFromString(await (await get(address, timeout)).text(), "text/html");
  localiseTimes(page);
  for (const part of document.querySelectorAll(".part")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.innerHTML === part.innerHTML) continue;
    const focused = part.contains(document.activeElement) && document.activeElement.id;
    const scrolled = part.querySelector(".tabs")?.scrollLeft;
    part.replaceChildren(...fresh.childNodes);
    part.querySelector(".tabs")?.scrollTo(scrolled, 0);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }
}

function keepCurrent() {
  const region = document.querySelector("[data-live]");
  const count = document.getElementById("waiting");
  let mark = document.body.dataset.mark;
  let drawn = Date.now();
  let asked = drawn;

  async function look() {
    asked = Date.now();
    const pulse = await (await get(document.body.dataset.pulse)).json();
    count.textContent = pulse.waiting.toLocaleString("en");
    count.hidden = !pulse.waiting;
    document.title = pulse.waiting ? `(${pulse.waiting}) ${TITLE}` : TITLE;
    if (region && !document.hidden && (pulse.mark !== mark || "often" in region.dataset || asked - drawn > REDRAW_MS)) {
      await redraw(region.dataset.live);
      [mark, drawn] = [pulse.mark, asked];
    }
  }

  async function again() {
    if (!document.hidden || Date.now() - asked > REDRAW_MS) {
      document.getElementById("offline").hidden = await look().then(() => true, () => false);
    }
    setTimeout(again, PULSE_MS);
  }
  setTimeout(again, PULSE_MS);
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const source = button.previousElementSibling;
    getSelection().selectAllChildren(source);
    // Browsers offer the clipboard only over TLS and on loopback.
    const copied = await navigator.clipboard?.writeText(source.textContent).then(() => true, () => false);
    button.textContent = copied ? "Copied" : "Selected";
  });
}

for (const details of document.querySelectorAll(".menu, .decide details")) {
  details.addEventListener("toggle", () => {
    if (details.open) details.querySelector("textarea, select, input:not([type=hidden])")?.focus();
  });
  details.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    details.open = false;
    details.querySelector("summary").focus();
  });
}

// A second tap must not send a form twice.
addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.ariaBusy === "true") event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), REDRAW_MS);
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

const sections = document.querySelector(".side nav");
const current = sections?.querySelector("[aria-current]");
if (current) sections.scrollLeft = current.offsetLeft - (sections.clientWidth - current.clientWidth) / 2;

history.replaceState(null, ""); // So that reloading the answer to a form does not send the form again.
localiseTimes(document);
const later = document.querySelector("[data-later]");
if (later) redraw(later.dataset.later, 300000).catch(() => {}); // Its link remains.
if (document.body.dataset.pulse) keepCurrent();
