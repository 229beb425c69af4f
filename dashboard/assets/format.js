// Numbers as people read them, and the only ways in which text gets into the page.
"use strict";

const wholeNumbers = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const twoDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const shortNumbers = new Intl.NumberFormat("en", {
  notation: "compact",
  maximumSignificantDigits: 3,
});
const clockTimes = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });

const formatShort = (number) => shortNumbers.format(number);
const formatCount = (count) => (count < 1e7 ? wholeNumbers.format(count) : formatShort(count));
const formatRate = (rate) => (rate < 100 ? String(Math.round(rate * 10) / 10) : formatCount(rate));
const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

// `units` are pairs of a size and a name, the least first.
function formatIn(units, amount) {
  const [size, name] = units.findLast(([least]) => amount >= least * 0.9995) ?? units[0];
  return `${threeDigits.format(amount / size)} ${name}`;
}

function formatSeconds(seconds) {
  const units = [
    [1e-9, "ns"],
    [1e-6, "µs"],
    [1e-3, "ms"],
    [1, "s"],
    [60, "min"],
    [3600, "h"],
    [86400, "d"],
  ];
  return formatIn(units, seconds);
}

// In whole units, so that it doesn't flicker.
function formatAge(seconds) {
  const unit = [86400, 3600, 60].find((size) => seconds >= 2 * size);
  if (!unit) return `${Math.max(0, Math.round(seconds))} s`;
  return formatSeconds(unit * Math.floor(seconds / unit));
}

function formatBytes(bytes) {
  return formatIn(
    ["B", "KiB", "MiB", "GiB", "TiB"].map((name, power) => [1024 ** power, name]),
    bytes,
  );
}

// These leave alone what is right already, which spares a layout and keeps a selection.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function setProperty(element, name, value) {
  if (element[name] !== value) element[name] = value;
}

// Hides the element if there is no text.
function setNotice(element, text) {
  setText(element, text);
  setProperty(element, "hidden", !text);
}

// Gives `parent` that many children, and returns them.
function resizeChildren(parent, count, tag) {
  for (let has = parent.childElementCount; has > count; --has) parent.lastElementChild.remove();
  for (let has = parent.childElementCount; has < count; ++has)
    parent.append(document.createElement(tag));
  return [...parent.children];
}
