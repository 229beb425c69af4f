// What the page knows of one run of the scheduler, gathered from the answers to its polls.
"use strict";

const keptSeconds = 600;
const mostSpans = 200_000;
const sampleSeconds = 0.25;
const loadSeconds = 5;
const kernelColours = 8;
const spanKinds = ["tasks", "compilation", "cache hit"];
const severalKernels = { id: "", name: "several kernels", colour: "--mixed" };

class RunRecord {
  latest = null; // The last answer.
  samples = [];
  workers = new Map(); // By number: {name, slots, lanes, compiling, running, busyTimes}.
  droppedAtS = -Infinity; // When spans last came faster than they could be fetched.
  #colours = new Map(); // By kernel ID.
  #coloursGiven = 0;
  #receivedMs = 0;

  add(data) {
    if (this.latest && data.spans_dropped > 0) this.droppedAtS = data.now_s;
    if (data.next_sample === data.samples.length && this.samples.length === 0) {
      this.samples.push({ timeS: -Infinity, done: 0, failed: 0, waiting: 0, running: 0 });
    }
    this.latest = data;
    this.#receivedMs = Date.now();
    for (const [timeS, done, failed, waiting, running] of data.samples) {
      this.samples.push({ timeS, done, failed, waiting, running });
    }
    for (const { number, name, slots } of [...data.workers, ...data.span_workers]) {
      if (this.workers.has(number)) continue;
      this.workers.set(number, { name, slots, lanes: new Map(), compiling: [], busyTimes: [] });
    }
    for (const worker of this.workers.values()) Object.assign(worker, { running: [], gone: true });
    for (const { number, busy_s } of data.workers) {
      const worker = this.workers.get(number);
      worker.gone = false;
      worker.busyTimes.push([data.now_s, busy_s]);
      while (worker.busyTimes[1]?.[0] < data.now_s - loadSeconds) worker.busyTimes.shift();
    }
    this.#addSpans(data);
    this.#forget();
  }

  // The name of a CSS variable. Colours go round, so that kernels of one time differ.
  colourOf(id) {
    if (!this.#colours.has(id))
      this.#colours.set(id, `--kernel-${this.#coloursGiven++ % kernelColours}`);
    return this.#colours.get(id);
  }

  // The share of its slots' time that a worker of the last answer has lately spent on tasks.
  loadOf({ number, slots, busy_slots }) {
    const times = this.workers.get(number).busyTimes;
    const [[fromS, before], [toS, after]] = [times[0], times.at(-1)];
    const busy = toS - fromS < 0.5 ? busy_slots : (after - before) / (toS - fromS);
    return Math.max(0, Math.min(1, busy / slots));
  }

  clockTime(timeS) {
    return clockTimes.format(this.#receivedMs + 1000 * (timeS - this.latest.now_s));
  }

  // Between samples that are far apart, all stayed as in the first until just before the second.
  valueAt(field, timeS) {
    const next = firstIndex(this.samples, (sample) => sample.timeS > timeS);
    const after = this.samples[next] ?? { timeS: this.latest.now_s, ...this.latest.totals };
    const before = this.samples[next - 1];
    if (!before || timeS >= after.timeS) return after[field];
    const fromS = Math.max(before.timeS, after.timeS - sampleSeconds);
    return (
      before[field] +
      (after[field] - before[field]) * Math.max(0, (timeS - fromS) / (after.timeS - fromS))
    );
  }

  rateOf(field, fromS, toS) {
    return (this.valueAt(field, toS) - this.valueAt(field, fromS)) / (toS - fromS);
  }

  #addSpans(data) {
    const kernels = new Map(
      data.span_kernels.map(({ number, id, name }) => [
        number,
        { id, name, colour: this.colourOf(id) },
      ]),
    );
    for (const span of data.spans.map((fields) => spanOf(fields, kernels))) {
      const worker = this.workers.get(span.worker);
      if (!worker) continue;
      if (span.kind !== "tasks") worker.compiling.push(span);
      else if (worker.lanes.has(span.slot)) worker.lanes.get(span.slot).push(span);
      else worker.lanes.set(span.slot, [span]);
    }
    for (const span of data.running.map((fields) => spanOf(fields, kernels))) {
      this.workers.get(span.worker)?.running.push({ ...span, unfinished: true });
    }
  }

  #forget() {
    const oldestS = this.latest.now_s - keptSeconds;
    this.samples.splice(0, firstIndex(this.samples, (sample) => sample.timeS > oldestS - 60) - 1);
    const lanesOf = (worker) => [worker.compiling, ...worker.lanes.values()];
    const lanes = [...this.workers.values()].flatMap(lanesOf);
    const keptShare = Math.min(1, mostSpans / lanes.reduce((sum, lane) => sum + lane.length, 1));
    for (const lane of lanes) {
      const old = firstIndex(lane, (span) => span.endS > oldestS);
      lane.splice(0, Math.max(old, Math.floor(lane.length * (1 - keptShare))));
    }
    for (const [number, worker] of this.workers) {
      if (worker.gone && lanesOf(worker).every((lane) => lane.length === 0))
        this.workers.delete(number);
    }
    for (const id of this.#colours.keys()) {
      if (this.#colours.size <= 4096) break;
      this.#colours.delete(id);
    }
  }
}

function spanOf([worker, kind, slot, kernel, startUs, lengthUs, runUs, tasks, failed], kernels) {
  return {
    worker,
    slot,
    tasks,
    failed,
    kind: spanKinds[kind],
    kernel: kernels.get(kernel) ?? severalKernels,
    startS: startUs / 1e6,
    endS: (startUs + lengthUs) / 1e6,
    runS: runUs / 1e6,
  };
}

// Of the first item for which `holds` is true, as it is for all later ones; or the length.
function firstIndex(items, holds) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}
