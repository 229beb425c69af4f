// What the charts and the timeline share: a sharp canvas, the axis of time, and the tip.
"use strict";

const axisHeight = 18;

// One drawing on a canvas, in CSS pixels. `view` says which period spans the plot's width.
class Drawing {
  #style = getComputedStyle(document.documentElement);
  #colours = new Map();

  constructor(canvas, view, left) {
    this.view = view;
    this.left = left;
    this.right = canvas.clientWidth;
    this.bottom = canvas.clientHeight - axisHeight;
    setProperty(canvas, "width", Math.round(canvas.clientWidth * devicePixelRatio));
    setProperty(canvas, "height", Math.round(canvas.clientHeight * devicePixelRatio));
    this.pen = canvas.getContext("2d");
    this.pen.reset();
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = "11px system-ui, sans-serif";
    this.pen.textBaseline = "middle";
  }

  colour(variable) {
    if (!this.#colours.has(variable))
      this.#colours.set(variable, this.#style.getPropertyValue(variable));
    return this.#colours.get(variable);
  }

  x(timeS) {
    return this.left + ((timeS - this.view.fromS) / this.view.periodS) * (this.right - this.left);
  }

  timeAt(x) {
    return this.view.fromS + ((x - this.left) / (this.right - this.left)) * this.view.periodS;
  }

  box(colour, x, y, width, height) {
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillRect(x, y, width, height);
  }

  text(colour, text, x, y, align) {
    this.pen.fillStyle = this.colour(colour);
    this.pen.textAlign = align;
    this.pen.fillText(text, x, y);
  }

  timeAxis() {
    const { periodS, toS } = this.view;
    const isWide = this.right - this.left > 360;
    const steps = !isWide ? 2 : periodS % 6 === 0 && periodS <= 60 ? 6 : 5;
    this.pen.clearRect(0, this.bottom + 1, this.right, axisHeight);
    for (let step = 0; step <= steps; ++step) {
      const agoS = (periodS * step) / steps;
      const align = step === 0 ? "right" : step === steps ? "left" : "center";
      const label = step === 0 ? this.view.record.clockTime(toS) : `−${formatSeconds(agoS)}`;
      this.text("--faint", label, this.x(toS - agoS), this.bottom + 12, align);
    }
  }
}

// `describe(x, y)` gives the text for a point of the canvas, or nothing.
function addTip(canvas, describe) {
  const tip = document.getElementById("tip");
  canvas.addEventListener("pointerleave", () => setNotice(tip, ""));
  canvas.addEventListener("pointermove", (event) => {
    setNotice(tip, describe(event.offsetX, event.offsetY) ?? "");
    const room = document.documentElement;
    tip.style.left = "0";
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, room.clientWidth - tip.offsetWidth - 8))}px`;
    const fits = event.clientY + 16 + tip.offsetHeight < room.clientHeight;
    tip.style.top = `${fits ? event.clientY + 16 : event.clientY - 8 - tip.offsetHeight}px`;
  });
}
