// A lane for each slot, with its tasks over time. Only the lanes in sight are drawn.
"use strict";

const tallestTimeline = 340;
const workerGap = 6;
const leastWorkerHeight = 14;
const compilerLane = -1;

class Timeline {
  #section;
  #scroller;
  #canvas;
  #view = null;
  #drawing = null;
  #bands = []; // One for each worker: {worker, top, height, firstLane}.
  #laneHeight = 0;

  constructor(section) {
    this.#section = section;
    this.#scroller = section.querySelector(".lanes");
    this.#canvas = section.querySelector("canvas");
    this.#scroller.addEventListener("scroll", () => this.#draw());
    addTip(this.#canvas, (x, y) => this.#describe(x, y));
  }

  show(view) {
    this.#view = view;
    const height = this.#layOut() + axisHeight;
    this.#canvas.parentElement.style.height = `${height}px`;
    this.#canvas.style.height = `${Math.min(height, tallestTimeline)}px`;
    setProperty(this.#scroller, "hidden", this.#bands.length === 0);
    const absence = view.filter
      ? "No worker's name matches the filter."
      : "Tasks will show here as workers run them.";
    setNotice(this.#section.querySelector(".empty"), this.#bands.length === 0 ? absence : "");
    const gaps = "Some tasks are left out, since they ended faster than this page fetched them.";
    setNotice(
      this.#section.querySelector("p.note"),
      view.record.droppedAtS > view.fromS ? gaps : "",
    );
    this.#draw();
  }

  // Returns the height of all bands.
  #layOut() {
    const { record, fromS, matches } = this.#view;
    const reaches = (lane) => lane.at(-1)?.endS > fromS;
    this.#bands = [...record.workers.values()]
      .filter(
        (worker) =>
          matches(worker.name) && (!worker.gone || [...worker.lanes.values()].some(reaches)),
      )
      .sort(byName)
      .map((worker) => ({ worker, firstLane: reaches(worker.compiling) ? compilerLane : 0 }));
    const lanesOf = (band) => band.worker.slots - band.firstLane;
    const lanes = this.#bands.reduce((sum, band) => sum + lanesOf(band), 0);
    const room = tallestTimeline - axisHeight - workerGap * this.#bands.length;
    this.#laneHeight = Math.max(5, Math.min(16, Math.floor(room / lanes)));
    let top = 0;
    for (const band of this.#bands) {
      Object.assign(band, {
        top,
        height: Math.max(leastWorkerHeight, lanesOf(band) * this.#laneHeight),
      });
      top += band.height + workerGap;
    }
    return top - workerGap;
  }

  #draw() {
    const drawing = (this.#drawing = new Drawing(
      this.#canvas,
      this.#view,
      this.#canvas.clientWidth > 600 ? 150 : 96,
    ));
    const { scrollTop } = this.#scroller;
    const kernels = new Map();
    for (const band of this.#bands) {
      const top = band.top - scrollTop;
      if (top + band.height < 0 || top > drawing.bottom) continue;
      const labelY = Math.min(Math.max(top, 0) + 7, top + band.height - 7);
      drawing.text(
        band.worker.gone ? "--faint" : "--text",
        fitted(drawing, band.worker),
        0,
        labelY,
        "left",
      );
      const height = band.height / (band.worker.slots - band.firstLane);
      for (
        let lane = band.firstLane, y = top;
        lane < band.worker.slots && y < drawing.bottom;
        ++lane, y += height
      ) {
        if (y + height > 0) drawLane(drawing, band.worker, lane, y, height - 1, kernels);
      }
    }
    drawing.timeAxis();
    this.#showLegend([...kernels.values()].sort(byName));
  }

  #showLegend(kernels) {
    const entries = [...kernels.slice(0, kernelColours), { name: "failed", colour: "--failed" }];
    const items = resizeChildren(
      this.#section.querySelector(".legend"),
      kernels.length && entries.length,
      "li",
    );
    items.forEach((item, index) => {
      setText(item, entries[index].name);
      item.style.setProperty("--colour", `var(${entries[index].colour})`);
    });
  }

  #describe(x, canvasY) {
    const drawing = this.#drawing;
    const y = canvasY + this.#scroller.scrollTop;
    const band = this.#bands.find(({ top, height }) => y >= top && y < top + height);
    if (!band || canvasY > drawing.bottom) return null;
    const { worker, top, height, firstLane } = band;
    const lane = firstLane + Math.floor(((y - top) / height) * (worker.slots - firstLane));
    const place = lane === compilerLane ? worker.name : `${worker.name}, slot ${lane}`;
    const [fromS, timeS, toS] = [x - 2, x, x + 2].map((near) => drawing.timeAt(near));
    const near =
      x < drawing.left ? [] : spansOf(worker, lane, fromS).filter((span) => span.startS < toS);
    const span =
      near.find((one) => one.failed) ?? near.find((one) => one.endS >= timeS) ?? near.at(-1);
    if (!span) return place;
    return `${span.kernel.name}\n${describeSpan(span)}\n${place}, ${this.#view.record.clockTime(span.startS)}`;
  }
}

const nameOrder = new Intl.Collator("en", { numeric: true });
const byName = (one, other) => nameOrder.compare(one.name, other.name);

// Those that end after `fromS`.
function spansOf(worker, lane, fromS) {
  const isLater = (span) => span.endS > fromS;
  if (lane === compilerLane) return worker.compiling.filter(isLater);
  const ended = worker.lanes.get(lane) ?? [];
  const running = worker.running.filter((span) => span.slot === lane && isLater(span));
  return ended.slice(firstIndex(ended, isLater)).concat(running);
}

function describeSpan(span) {
  const length = formatSeconds(span.endS - span.startS);
  if (span.kind !== "tasks") return `${span.failed ? "failed " : ""}${span.kind}: ${length}`;
  if (span.unfinished) return `running for ${length}`;
  if (span.tasks === 1) return `${span.failed ? "failed after " : ""}${length}`;
  const failed = span.failed ? `, ${formatCount(span.failed)} failed` : "";
  return `${plural(span.tasks, "task")} of ${formatSeconds(span.runS / span.tasks)} on average${failed}`;
}

// A worker's name, cut to the room beside the lanes.
function fitted(drawing, worker) {
  const room = drawing.left - (drawing.left > 100 ? 56 : 24);
  let text = worker.name.slice(0, 40);
  for (
    let length = text.length - 1;
    length > 0 && drawing.pen.measureText(text).width > room;
    --length
  ) {
    text = `${worker.name.slice(0, length)}…`;
  }
  return text;
}

// Adds the kernels that it draws to `kernels`.
function drawLane(drawing, worker, lane, y, height, kernels) {
  const { left, right } = drawing;
  const compiles = lane === compilerLane;
  if (height >= 10) {
    const label = !compiles ? String(lane) : left > 100 ? "compile" : "c";
    drawing.text("--faint", label, left - 6, y + height / 2 + 0.5, "right");
  }
  if (compiles) [y, height] = [y + Math.floor(height / 4), Math.ceil(height / 2)];
  drawing.box("--track", left, y, right - left, height);

  const failures = [];
  // Short spans of a kernel in a row become one box, and a pixel is drawn once.
  let box = { start: left, end: left, kernel: null };
  const flush = () => {
    if (!box.kernel) return;
    kernels.set(box.kernel.id, box.kernel);
    drawing.box(box.kernel.colour, box.start, y, box.end - box.start - (box.whole ? 1 : 0), height);
  };
  for (const span of spansOf(worker, lane, drawing.view.fromS)) {
    const start = Math.max(left, Math.round(drawing.x(span.startS)));
    const end = Math.max(start + 1, Math.round(drawing.x(span.endS)));
    // Which of a span's tasks failed isn't known.
    if (span.failed) failures.push([start, span.tasks > 1 ? 2 : Math.max(2, end - start - 1)]);
    if (end <= box.end && !compiles) continue;
    const whole = end - start >= 4;
    if (!whole && !box.whole && start <= box.end && box.kernel?.id === span.kernel.id) {
      box.end = end;
    } else {
      flush();
      box = { start, end, kernel: span.kernel, whole };
    }
  }
  flush();
  for (const [start, width] of failures) drawing.box("--failed", start, y, width, height);
}
