"use strict";
const POLL_MS = 1000;
const one = (selector) => document.querySelector(selector);
const cards = () => [...document.querySelectorAll("article[data-defect]")];
const shownRoll = () => one("[data-roll]")?.dataset.roll;
const query = (values) => new URLSearchParams(values);
const dialog = one("#missed"), form = one("#missed form"), operator = one("#operator");
// A defect is chosen within its roll, so that a key never lands on the next roll's defect of the same number.
let selected = { roll: null, id: null };
let panel = "", asked = 0, frame = null, markedRoll = null;

async function call(path, options) {
  const reply = await fetch(new URL(path, location.origin + location.pathname), options);
  if (!reply.ok) throw new Error((await reply.json().catch(() => ({}))).detail ?? reply.statusText);
  return reply;
}

function send(roll, path, body) {
  const content = JSON.stringify({ ...body, by: operator.value });
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: content };
  return call(`rolls/${encodeURIComponent(roll)}/${path}`, options);
}

async function telling(work, place = one("#message")) {
  try {
    await work();
    place.hidden = true;
  } catch (error) {
    place.textContent = error.message;
    place.hidden = false;
  }
}

function select(id) {
  selected = { roll: shownRoll(), id };
  for (const part of document.querySelectorAll("[data-defect]")) part.classList.toggle("selected", part.dataset.defect === id);
}

async function refresh() {
  const view = ["#rolls", "#try"].includes(location.hash) ? location.hash : "#roll";
  for (const name of ["#roll", "#rolls", "#try"]) one(name).hidden = name !== view;
  for (const link of document.querySelectorAll("nav a")) link.toggleAttribute("aria-current", link.hash === location.hash);
  if (view === "#try") return;
  const turn = ++asked, roll = query(location.hash.slice(1)).get("roll") ?? "";
  const path = view === "#roll" ? `console/roll?${query({ roll })}` : `console/rolls?${query({ search: one("#search").value })}`;
  const html = await (await call(path)).text();
  if (turn !== asked || html === panel) return;
  // The server has escaped every name and note in it.
  one(view === "#roll" ? view : "#roll-list").innerHTML = panel = html;
  const kept = selected.roll === shownRoll() && cards().some((card) => card.dataset.defect === selected.id);
  select(kept ? selected.id : cards().find((card) => card.matches(".unreviewed"))?.dataset.defect);
}

async function poll() {
  const began = performance.now();
  one("#offline").hidden = await refresh().then(() => true, () => false);
  // A long roll is slow to draw, and inspecting comes first.
  setTimeout(poll, Math.max(POLL_MS, Math.min(10 * (performance.now() - began), 10 * POLL_MS)));
}

async function review({ action, label }) {
  const { roll, id } = selected;
  if (!id) throw new Error("Choose a defect first.");
  if (one("[data-roll]").dataset.closed && !operator.value.trim()) {
    throw new Error("This roll is closed, so a change is a signed revision. Type your name at the top right.");
  }
  await send(roll, `defects/${id}`, { action, label });
  await refresh();
  const waiting = cards().filter((card) => card.matches(".unreviewed"));
  const here = cards().findIndex((card) => card.dataset.defect === id);
  select((waiting.find((card) => cards().indexOf(card) > here) ?? waiting[0])?.dataset.defect);
}

function move(step) {
  const all = cards(), next = all[Math.max(all.findIndex((card) => card.matches(".selected")) + step, 0)];
  if (!next) return;
  select(next.dataset.defect);
  next.scrollIntoView({ block: "nearest" });
}

function showFrame(along_m) {
  return telling(async () => {
    const place = along_m === undefined ? {} : { along_m: Math.max(along_m, 0) };
    frame = await (await call(`console/frame?${query({ roll: markedRoll, ...place })}`)).json();
    const advice = frame.picture ? "Drag a box around the defect." : "Its picture was not kept, so type the defect's place and size.";
    one("#frame-place").textContent = `The frame from ${frame.along_m.toFixed(2)} m. ${advice}`;
    one("#frame").hidden = !frame.picture;
    one("#drawn").hidden = true;
    if (frame.picture) one("#frame img").src = frame.picture;
  }, one("#refusal"));
}

function markMissed() {
  markedRoll = shownRoll();
  form.reset();
  one("#frame").hidden = true;
  dialog.showModal();
  showFrame();
}

one("#frame").onpointerdown = (down) => {
  const area = one("#frame"), edges = area.getBoundingClientRect();
  const share = (value, start, size) => Math.min(Math.max((value - start) / size, 0), 1);
  const span = (from, to, start, size) => [share(Math.min(from, to), start, size), share(Math.max(from, to), start, size)];
  area.setPointerCapture(down.pointerId);
  area.onlostpointercapture = () => (area.onpointermove = null);
  area.onpointermove = (now) => {
    const [left, right] = span(down.clientX, now.clientX, edges.left, edges.width);
    const [top, bottom] = span(down.clientY, now.clientY, edges.top, edges.height);
    one("#drawn").hidden = false;
    one("#drawn").style.inset = [top, 1 - right, 1 - bottom, left].map((side) => `${100 * side}%`).join(" ");
    form.along_m.value = (frame.along_m + (top * frame.length_mm) / 1000).toFixed(4);
    form.across_mm.value = Math.max(frame.across_mm + left * frame.width_mm, 0).toFixed(1);
    form.length_mm.value = ((bottom - top) * frame.length_mm).toFixed(1);
    form.width_mm.value = ((right - left) * frame.width_mm).toFixed(1);
  };
};
one("#earlier").onclick = () => frame && showFrame(frame.along_m - 0.0001);
one("#later").onclick = () => frame && showFrame(frame.along_m + frame.length_mm / 1000 + 0.0001);
one("#cancel").onclick = () => dialog.close();
form.along_m.onchange = () => form.along_m.value && showFrame(Number(form.along_m.value));
form.onsubmit = (event) => {
  event.preventDefault();
  telling(async () => {
    await send(markedRoll, "defects", Object.fromEntries(new FormData(form)));
    dialog.close();
    await refresh();
  }, one("#refusal"));
};

one("#roll").onclick = ({ target }) => {
  const button = target.closest("[data-key]"), defect = target.closest("[data-defect]");
  if (button?.dataset.action) telling(() => review(button.dataset));
  else if (button) markMissed();
  else if (defect) select(defect.dataset.defect);
};

document.onkeydown = (event) => {
  const typing = event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey;
  if (event.target === operator && event.key === "Enter") operator.blur();
  if (typing || dialog.open || one("#roll").hidden) return;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const button = [...document.querySelectorAll("[data-key]")].find((key) => key.dataset.key === event.key.toLowerCase());
  if (step || button) event.preventDefault();
  if (step) move(step);
  // A key that is held down must not judge one defect after another.
  else if (!event.repeat) button?.click();
};

one("#image").onchange = one("#style").onchange = () => telling(async () => {
  const [file] = one("#image").files, picture = one("#overlay");
  if (!file) return;
  const body = new FormData();
  body.append("image", file);
  picture.hidden = true;
  one("#tried").textContent = "";
  const reply = await call(`overlay?${query({ style: one("#style").value })}`, { method: "POST", body });
  URL.revokeObjectURL(picture.src);
  picture.src = URL.createObjectURL(await reply.blob());
  picture.hidden = false;
  one("#tried").textContent = `${file.name}: ${reply.headers.get("Pickglass-Verdict").replace("_", " ")}`;
});

operator.value = sessionStorage.getItem("operator") ?? "";
operator.oninput = () => sessionStorage.setItem("operator", operator.value);
window.onhashchange = one("#search").oninput = () => telling(refresh);
poll();
