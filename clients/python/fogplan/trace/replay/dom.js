// Helpers for elements and canvases. Text from a trace enters the page only as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);

/** An element with these properties and children. Strings become text nodes; null and false are skipped. */
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const themeColours = new Map();

/** The value of one of the style sheet's colours, in the current theme. */
function colour(name) {
  const root = document.documentElement;
  const key = root.dataset.theme + name;
  if (!themeColours.has(key)) themeColours.set(key, getComputedStyle(root).getPropertyValue(`--${name}`));
  return themeColours.get(key);
}

/** Clears a canvas, sizes it for the screen's pixel density, and returns a context in CSS pixels. */
function contextOf(canvas, width, height) {
  const ratio = devicePixelRatio;
  const size = [Math.max(1, Math.round(width * ratio)), Math.max(1, Math.round(height * ratio))];
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(ratio, ratio);
  return context;
}

const font = (size, weight = 400) => `${weight} ${size}px Inter, system-ui, sans-serif`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const words = (name) => name.replaceAll("_", " ");
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const cellText = ([x, y]) => `(${x}, ${y})`;
const numberText = (value) => String(Number(value.toFixed(3)));
