// The tables of workers, kernels and failures.
"use strict";

// A column is [heading, class, cell]. `cell(item, record)` gives {text, title, look, variables}.
class Table {
  #section;
  #columns;
  #shown = new WeakMap(); // What each cell was last given.

  constructor(section, columns) {
    this.#section = section;
    this.#columns = columns;
    resizeChildren(section.querySelector("thead tr"), columns.length, "th").forEach(
      (heading, index) => {
        [heading.textContent, heading.className] = columns[index];
      },
    );
  }

  show(items, record, absence) {
    setProperty(this.#section.querySelector(".rows"), "hidden", items.length === 0);
    setNotice(this.#section.querySelector(".empty"), items.length === 0 ? absence : "");
    resizeChildren(this.#section.querySelector("tbody"), items.length, "tr").forEach(
      (row, index) => {
        resizeChildren(row, this.#columns.length, "td").forEach((element, column) => {
          const [, kind, cell] = this.#columns[column];
          this.#fill(element, kind, cell(items[index], record));
        });
      },
    );
  }

  #fill(element, kind, cell) {
    const key = JSON.stringify(cell);
    if (this.#shown.get(element) === key) return;
    this.#shown.set(element, key);
    setText(element, cell.text);
    setProperty(element, "title", cell.title ?? "");
    setProperty(element, "className", `${kind} ${cell.look ?? ""}`);
    for (const [name, value] of Object.entries(cell.variables ?? {}))
      element.style.setProperty(name, value);
  }
}

const nothing = { text: "–", look: "zero" };
const countCell = (count, look) => ({ text: formatCount(count), look: count ? look : "zero" });

function kernelCell(name, id, record) {
  if (!id && !name) return nothing;
  const variables = { "--colour": `var(${record.colourOf(id)})` };
  return { text: name || id.slice(0, 12), title: `${name}\n${id}`, look: "swatch", variables };
}

function loadCell(worker, record) {
  const share = `${Math.round(100 * record.loadOf(worker))}%`;
  const title = `The share of its slots' time spent on tasks, over the last ${loadSeconds} seconds`;
  return { text: share, title, look: "bar", variables: { "--share": share } };
}

// Bars made of backgrounds, so that a row needs no canvas.
function histogramCell(kernel, record) {
  const most = Math.max(...kernel.run_times);
  if (!(most > 0)) return nothing;
  const bounds = record.latest.run_time_bounds_s.map(formatSeconds);
  const describe = (count, index) =>
    `${index < bounds.length ? `up to ${bounds[index]}` : `over ${bounds.at(-1)}`}: ${formatCount(count)}`;
  const each = (make) => kernel.run_times.map(make).join(",");
  const variables = {
    "--bars": each(
      (count) => `linear-gradient(var(${count ? record.colourOf(kernel.id) : "--line"}) 0 0)`,
    ),
    "--places": each((count, index) => `${7 * index}px 100%`),
    "--sizes": each((count) => `6px ${Math.round(2 + (14 * count) / most)}px`),
  };
  const title = kernel.run_times
    .flatMap((count, index) => (count ? [describe(count, index)] : []))
    .join("\n");
  return { text: "", title, look: "histogram", variables };
}

function meanCell(seconds, count) {
  return count
    ? { text: formatSeconds(seconds / count), title: `${formatSeconds(seconds)} in all` }
    : nothing;
}

const workerColumns = [
  ["Name", "name", ({ name, cpu }) => ({ text: name, title: `${name}\n${cpu}` })],
  ["Load", "left", loadCell],
  [
    "Slots",
    "",
    ({ busy_slots, slots, retiring }) => ({
      text: `${busy_slots} / ${slots}${retiring ? ", retiring" : ""}`,
      title: `${busy_slots} busy of ${slots}`,
    }),
  ],
  ["Done", "", ({ done }) => countCell(done)],
  ["Failed", "", ({ failed }) => countCell(failed, "bad")],
  [
    "Values",
    "",
    ({ memory_bytes, spilled_bytes }) =>
      memory_bytes + spilled_bytes === 0
        ? nothing
        : {
            text: formatBytes(memory_bytes + spilled_bytes),
            title: `Large values: ${formatBytes(memory_bytes)} in memory, ${formatBytes(spilled_bytes)} on disk`,
          },
  ],
];

const kernelColumns = [
  ["Name", "name", ({ name, id }, record) => kernelCell(name, id, record)],
  ["Waiting", "", ({ waiting }) => countCell(waiting)],
  ["Done", "", ({ done }) => countCell(done)],
  ["Failed", "", ({ failed }) => countCell(failed, "bad")],
  [
    "Compilations",
    "",
    ({ compilations, compile_s }) =>
      compilations === 0
        ? countCell(0)
        : {
            text: `${formatCount(compilations)} × ${formatSeconds(compile_s / compilations)}`,
          },
  ],
  ["Cache hits", "", ({ cache_hits }) => countCell(cache_hits)],
  [
    "Mean run",
    "",
    ({ run_s, run_times }) =>
      meanCell(
        run_s,
        run_times.reduce((sum, count) => sum + count, 0),
      ),
  ],
  ["1 µs … 100 s", "left", histogramCell],
];

const failureColumns = [
  [
    "When",
    "left",
    ({ time_s }, record) => ({
      text: `${formatAge(record.latest.now_s - time_s)} ago`,
      look: "zero",
    }),
  ],
  ["Cause", "left", ({ cause }) => ({ text: cause, look: "bad" })],
  ["Count", "", ({ count }) => countCell(count)],
  ["Kernel", "name", ({ kernel, kernel_id }, record) => kernelCell(kernel, kernel_id, record)],
  ["Worker", "name", ({ worker }) => (worker ? { text: worker, title: worker } : nothing)],
  ["Message", "message", ({ message }) => ({ text: message })],
];
