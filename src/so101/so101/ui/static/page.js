// Shows what the server tells, and sends what is pressed. It decides nothing about the arm.

import { $, make, onSubmit, write } from "./dom.js";
import { listenIn, stop } from "./jog.js";
import { connect, known, on, send, take, upload } from "./link.js";
import { showComparison } from "./plots.js";
import "./teach.js";

const SOFTWARE_FRAME_MS = 250;
const OWN_DRAG_MS = 3000; // within this of letting go in the scene, a drag is this page's
const NOTE_MS = 10000, HINDRANCE_MS = 2500; // a failure stays until it is clicked
// The scene comes with a panel of viser's own, which has nothing in it.
const ONLY_THE_CANVAS = `
  #root * { visibility: hidden !important; }
  #root canvas { visibility: visible !important; }
  #root div:has(canvas) > .mantine-Paper-root { display: none !important; }`;

let letGoAt = -Infinity;
let noteTimer;

// Without a graphics card, the scene is drawn by the cores that the control loop and the stop need.
const inSoftware = /swiftshader|llvmpipe|software|basic render/i.test(renderer());

function renderer() {
  const context = make("canvas").getContext("webgl");
  const names = context?.getExtension("WEBGL_debug_renderer_info");
  return names ? context.getParameter(names.UNMASKED_RENDERER_WEBGL) : "";
}

function drawSeldom(view) {
  view.requestAnimationFrame = (draw) =>
    view.setTimeout(() => draw(view.performance.now()), SOFTWARE_FRAME_MS - (Date.now() % SOFTWARE_FRAME_MS));
  view.cancelAnimationFrame = view.clearTimeout.bind(view);
}

function showCondition() {
  const { state, setting, lost, ended } = known;
  let { tone, title, why } = state ?? { tone: "off", title: "Connecting", why: "" };
  if (ended) [tone, title, why] = ["lost", "Ended", "The program has ended. Its terminal says how the arm was left."];
  else if (lost) [tone, title, why] = ["lost", "No link", setting?.watching ? "The program does not answer." : "The program does not answer. It stops the arm when this page is silent."];
  else if (setting?.watching) why = `${why} This page only watches.`;
  document.body.dataset.tone = tone;
  write($("title"), title);
  write($("why"), why);
}

function showSeat() {
  const steers = known.steers && !known.lost;
  $("seat").hidden = steers || known.lost;
  for (const fields of document.querySelectorAll("fieldset")) {
    if (fields.disabled === steers) fields.disabled = !steers;
  }
}

function showNote(note, lastingMs = note?.failed ? 0 : NOTE_MS) {
  clearTimeout(noteTimer);
  if (note && lastingMs) noteTimer = setTimeout(() => ($("note").hidden = true), lastingMs);
  $("note").hidden = !note;
  $("note").className = note?.failed ? "failed" : "";
  write($("note"), note?.text ?? "");
}

function showTab(name) {
  for (const tab of document.querySelectorAll("[role=tab]")) {
    const panel = tab.getAttribute("aria-controls");
    tab.ariaSelected = panel === name;
    $(panel).hidden = panel !== name;
  }
  showComparison(known.comparison);
}

function jointRow(name, joint) {
  const { lower_deg, upper_deg } = known.setting;
  const [less, more] = [-1, 1].map((way) => {
    const button = make("button", { ariaLabel: `${name} ${way < 0 ? "minus" : "plus"}` }, way < 0 ? "−" : "+");
    Object.assign(button.dataset, { jog: joint, way });
    return button;
  });
  const gauge = make("meter", { min: lower_deg[joint], max: upper_deg[joint], ariaLabel: name });
  return [make("span", {}, name), less, gauge, more, make("output")];
}

function plan({ x, y, z, down }) {
  send("plan", { point_mm: [+x.value, +y.value, +z.value], down: down.checked });
}

on("setting", ({ arm, virtual, joints, watching, wheels }) => {
  $("drive-tab").hidden = !wheels;
  write($("arm"), arm);
  $("arm").className = virtual ? "" : "real";
  document.title = `SO-101: ${arm}`;
  document.body.classList.toggle("watching", watching);
  $("joints").replaceChildren(...joints.flatMap(jointRow));
});
on("state", ({ angle_deg, tool_mm, jaw_mm, force, base }) => {
  showCondition();
  if (base) write($("place"), `By its wheels it is ${base[0]} cm ahead of its start and ${base[1]} cm to the left, turned by ${base[2]}°.`);
  const [x, y, z] = tool_mm.map(Math.round);
  write($("readout"), `Tool ${x}, ${y}, ${z} mm · jaw ${jaw_mm.toFixed(0)} mm · force about ${force.toFixed(1)} N`);
  $("joints").querySelectorAll("output").forEach((one, joint) => write(one, `${angle_deg[joint].toFixed(1)}°`));
  $("joints").querySelectorAll("meter").forEach((one, joint) => (one.value = angle_deg[joint]));
});
on("lost", () => (showCondition(), showSeat()));
on("ended", showCondition);
on("steers", showSeat);
on("note", showNote);
on("hindrance", (text) => text && showNote({ text, failed: true }, HINDRANCE_MS));
on("planned", (planned) => ($("run").disabled = !planned));
on("lerobot", (lerobot) => ([$("lerobot").ariaPressed, $("ours").ariaPressed] = [lerobot, !lerobot]));
on("picture", (png) => Object.assign($("picture"), { src: `data:image/png;base64,${png}`, hidden: false }));
on("dragged", (point) => {
  if (!known.steers || performance.now() - letGoAt > OWN_DRAG_MS) return;
  const fields = $("plan").elements;
  [fields.x.value, fields.y.value, fields.z.value] = point;
  showTab("go");
  plan(fields);
});

$("stop").onpointerdown = stop; // a click would wait for the finger to lift
$("stop").onclick = (event) => event.detail === 0 && stop(); // by the keyboard or a screen reader
$("note").onclick = () => showNote(null);
$("picture").onload = () => $("picture").scrollIntoView({ block: "center" });
$("speed").onchange = () => $("speed").blur(); // or it would keep the keys that jog
$("take-over").onclick = () => send("take_over");
$("ours").onclick = () => send("use", { lerobot: false });
$("lerobot").onclick = () => send("use", { lerobot: true });
for (const button of document.querySelectorAll("[data-order]")) {
  button.onclick = () => send(button.dataset.order);
}
for (const tab of document.querySelectorAll("[role=tab]")) {
  tab.onclick = () => showTab(tab.getAttribute("aria-controls"));
}
onSubmit("open", ({ width }) => send("open", { width_mm: +width.value }));
onSubmit("grip", ({ force }) => send("grip", { force: +force.value }));
onSubmit("plan", plan);
$("plan").oninput = () => take({ planned: false }); // the plan on show is for the old numbers
const { words, file } = $("drawing").elements;
let chosen = null; // its name and its key, once the server has it
words.oninput = file.onclick = () => void ([file.value, chosen] = ["", null]);
file.onchange = async () => {
  const [picked] = file.files;
  words.value = "";
  const key = picked && (await upload(picked));
  if (picked !== file.files[0]) return;
  chosen = key ? { name: picked.name, key } : null;
  if (key) showNote({ text: `${picked.name} is ready to preview.` });
  else if (picked) showNote({ text: "The file did not arrive. Choose it again.", failed: true });
};
onSubmit("drawing", ({ x, y, width, force, turn }, pressed) => {
  if (file.value && !chosen) return showNote({ text: "The file is still on its way." });
  send("draw", {
    file: chosen,
    text: words.value,
    at_mm: [+x.value, +y.value],
    width_mm: +width.value,
    force: +force.value,
    turn_deg: +turn.value,
    dry_run: pressed?.name !== "start",
  });
});

$("scene").onload = () => {
  const view = $("scene").contentWindow;
  const style = new view.CSSStyleSheet();
  style.replaceSync(ONLY_THE_CANVAS);
  view.document.adoptedStyleSheets = [style];
  view.addEventListener("pointerup", () => (letGoAt = performance.now()), true);
  listenIn(view);
  if (inSoftware) drawSeldom(view);
};
$("scene").src = `scene/?hideViserLogo${inSoftware ? "&fixedDpr=0.7" : ""}`;
connect();
