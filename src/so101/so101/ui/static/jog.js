// Buttons, keys and a gamepad, as velocities. The arm stops by itself when they cease to come.

import { $ } from "./dom.js";
import { known, on, send } from "./link.js";

const JOINT_SPEED = 0.4; // [rad/s]
const TOOL_SPEED = 0.04; // [m/s]
const BASE_SPEED = 0.12, BASE_TURNING = 0.6; // [m/s], [rad/s]
const DEAD_ZONE = 0.15;
const TOOL_KEYS = {
  KeyW: ["x", 1], KeyS: ["x", -1], KeyA: ["y", 1], KeyD: ["y", -1], KeyE: ["z", 1], KeyQ: ["z", -1],
};
const BASE_KEYS = {
  KeyI: ["ahead", 1], KeyK: ["ahead", -1], KeyJ: ["aside", 1], KeyL: ["aside", -1], KeyU: ["turn", 1], KeyO: ["turn", -1],
};
const PAD = { stop: 1, enable: 4, drive: 5, close: 6, open: 7, up: 12, down: 13 }; // the standard layout

const held = new Map(); // from a key's code or a pointer's number to an axis and a way
let press = null; // names this holding, which a stop makes void
let padIsVoid = true; // until its bumper has been seen released
let padStops = false;

export function stop() {
  send("stop");
  release();
}

function release() {
  held.clear();
  padIsVoid = true;
  renew();
}

function fromGamepad() {
  const pad = [...(navigator.getGamepads?.() ?? [])].find((one) => one?.mapping === "standard");
  $("gamepad").hidden = !pad;
  const button = (name) => pad?.buttons[PAD[name]]?.value ?? 0;
  if (button("stop") && !padStops) {
    send("stop");
    held.clear();
    padIsVoid = true;
  }
  padStops = button("stop") > 0;
  const drives = button("drive") && known.setting?.wheels;
  const isEnabled = drives || button("enable");
  if (!isEnabled) padIsVoid = false;
  if (!isEnabled || padIsVoid || document.hidden || !known.steers) return [];
  const stick = (axis) => {
    const value = pad.axes[axis];
    return (Math.sign(value) * Math.max(Math.abs(value) - DEAD_ZONE, 0)) / (1 - DEAD_ZONE);
  };
  if (drives) return [["ahead", -stick(1)], ["aside", -stick(0)], ["turn", -stick(2)]];
  return [
    ["x", -stick(1)], ["y", -stick(0)], ["z", -stick(3)], ["4", stick(2)],
    ["3", button("down") - button("up")], ["5", button("open") - button("close")],
  ];
}

// Tells the server what is held. Returns whether there was anything to tell.
function renew() {
  const pushes = [...fromGamepad(), ...held.values()].filter(([, way]) => way);
  if (!pushes.length && press === null) return false;
  const along = (axis, speed) => {
    const sum = pushes.reduce((total, [name, way]) => total + (name === axis ? way : 0), 0);
    return Math.max(-1, Math.min(1, sum)) * speed * $("speed").value;
  };
  send("jog", {
    press: (press ??= Math.random()),
    joints: [..."012345"].map((joint) => along(joint, JOINT_SPEED)),
    tool: [..."xyz"].map((axis) => along(axis, TOOL_SPEED)),
    base: known.setting?.wheels ? [along("ahead", BASE_SPEED), along("aside", BASE_SPEED), along("turn", BASE_TURNING)] : null,
  });
  for (const button of document.querySelectorAll("[data-jog]")) {
    const { jog, way } = button.dataset;
    button.classList.toggle("held", pushes.some((push) => push[0] === jog && push[1] * way > 0));
  }
  if (!pushes.length) press = null;
  return true;
}

function hold(source, push) {
  if (known.steers && !known.lost) held.set(source, push);
  renew();
}

function letGo(source) {
  if (held.delete(source)) renew();
}

function keyDown(event) {
  const { code, target } = event;
  const isText = target.matches?.("input[type=text]");
  // In a name a space is a space, but it still stops an arm that is moving by itself.
  const isDriven = known.state?.tone === "moving" && known.state.title !== "Floating";
  if (code === "Escape" || (code === "Space" && (!isText || isDriven))) stop();
  if (code === "Space" && !isText) event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey) return release(); // they can swallow a key's release
  if (event.repeat || target.matches?.("select, input:is([type=text], [type=number])")) return;
  const joint = code.match(/^Digit([1-6])$/)?.[1];
  const push = joint ? [String(joint - 1), event.shiftKey ? -1 : 1] : TOOL_KEYS[code] ?? (known.setting?.wheels && BASE_KEYS[code]);
  if (push) {
    event.preventDefault();
    hold(code, push);
  }
}

function keyUp(event) {
  if (event.code === "Space" && !event.target.matches?.("input[type=text]")) event.preventDefault();
  letGo(event.code);
}

// The scene is a window of its own, and has the keyboard once it has been clicked.
export function listenIn(view) {
  view.addEventListener("keydown", keyDown, true);
  view.addEventListener("keyup", keyUp, true);
  view.addEventListener("blur", release);
}

addEventListener("pointerdown", (event) => {
  const button = event.target.closest("[data-jog]");
  if (button && event.button === 0) hold(event.pointerId, [button.dataset.jog, +button.dataset.way]);
});
for (const type of ["pointerup", "pointercancel"]) {
  addEventListener(type, (event) => letGo(event.pointerId), true);
}
addEventListener("pointerout", (event) => {
  if (event.target.closest("[data-jog]") !== event.relatedTarget?.closest("[data-jog]")) letGo(event.pointerId);
});
addEventListener("contextmenu", (event) => {
  if (event.target.closest("[data-jog]")) event.preventDefault();
  else release();
});
document.addEventListener("visibilitychange", () => {
  release();
  if (document.hidden && known.state?.tone === "moving") send("hidden");
});
listenIn(window);
on("tick", () => renew() || send("nothing"));
on("lost", (lost) => lost && release());
on("steers", (steers) => {
  if (steers) return;
  held.clear();
  padIsVoid = true;
});
