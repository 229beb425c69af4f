// Polls the scheduler, and shows each answer.
"use strict";

const pollMs = 1000;
const patienceMs = 10_000;

const byId = (id) => document.getElementById(id);

class Page {
  #record = new RunRecord();
  #periodS = 60;
  #paused = false;
  #trouble = "";
  #graphs = [
    new Chart(byId("throughput"), ["done", "failed"], (record, field, fromS, toS) =>
      record.rateOf(field, fromS, toS),
    ),
    new Chart(byId("queue"), ["waiting", "running"], (record, field, fromS, toS) =>
      record.valueAt(field, toS),
    ),
    new Timeline(byId("timeline")),
  ];
  #workers = new Table(byId("workers"), workerColumns);
  #kernels = new Table(byId("kernels"), kernelColumns);
  #failures = new Table(byId("failures"), failureColumns);

  constructor() {
    const show = () => this.#show();
    for (const button of byId("periods").children) {
      button.addEventListener("click", () => {
        for (const other of byId("periods").children)
          other.setAttribute("aria-pressed", other === button);
        this.#periodS = Number(button.dataset.seconds);
        show();
      });
    }
    byId("pause").addEventListener("click", () => {
      this.#paused = !this.#paused;
      byId("pause").setAttribute("aria-pressed", this.#paused);
      show();
    });
    byId("filter").addEventListener("input", show);
    window.addEventListener("resize", show);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
  }

  async run() {
    for (;;) {
      let costMs = 0;
      if (!this.#paused && !(document.hidden && this.#record.latest)) {
        const data = await this.#fetch();
        const began = performance.now();
        if (data && !this.#paused) this.#take(data);
        this.#show();
        costMs = performance.now() - began;
      }
      // A large cluster or a slow machine gets fewer updates, and not a busy browser.
      await new Promise((resume) =>
        setTimeout(resume, Math.min(Math.max(pollMs, 50 * costMs), 3 * pollMs)),
      );
    }
  }

  // Gives null, and notes why, if there is no answer.
  async #fetch() {
    const { next_sample: samples = 0, next_span: spans = 0 } = this.#record.latest ?? {};
    const query = new URLSearchParams({ token: document.body.dataset.token, samples, spans });
    try {
      const response = await fetch(`data.json?${query}`, {
        signal: AbortSignal.timeout(patienceMs),
      });
      if (response.status === 401) {
        this.#trouble =
          "The scheduler has another token now. “kernelcast status” shows the new link.";
        return null;
      }
      const data = await response.json();
      this.#trouble = "";
      return data;
    } catch {
      const { latest } = this.#record;
      const since = latest ? ` What is below is from ${this.#record.clockTime(latest.now_s)}.` : "";
      this.#trouble = `The scheduler doesn't answer. This page carries on when it is back.${since}`;
      return null;
    }
  }

  #take(data) {
    const { latest } = this.#record;
    // A restarted scheduler counts anew, so the question was wrong for it. Its page may be new too.
    if (latest && latest.version !== data.version) location.reload();
    else if (latest && latest.epoch !== data.epoch) this.#record = new RunRecord();
    else this.#record.add(data);
  }

  #show() {
    const record = this.#record;
    const [state, label] = this.#paused
      ? ["paused", "Paused"]
      : this.#trouble
        ? ["lost", "Disconnected"]
        : record.latest
          ? ["live", "Live"]
          : ["connecting", "Connecting"];
    setProperty(document.body.dataset, "state", state);
    setText(byId("state"), label);
    setNotice(byId("trouble"), this.#trouble);
    if (!record.latest) return;

    const filter = byId("filter").value.trim().toLowerCase();
    const matches = (name) => name.toLowerCase().includes(filter);
    const toS = record.latest.now_s;
    const view = {
      record,
      filter,
      matches,
      periodS: this.#periodS,
      fromS: toS - this.#periodS,
      toS,
    };
    showTotals(record);
    this.#showTables(view);
    for (const graph of this.#graphs) graph.show(view);
  }

  #showTables({ record, matches }) {
    const { workers, kernels, kernels_left_out: leftOut, failures } = record.latest;
    this.#workers.show(
      workers.filter((worker) => matches(worker.name)).sort(byName),
      record,
      workers.length
        ? "No worker's name matches the filter."
        : "No workers yet. Start one with kernelcast-worker or kernelcast slurm.",
    );
    const byTime = (one, other) => other.run_s - one.run_s || byName(one, other);
    this.#kernels.show(
      [...kernels].sort(byTime),
      record,
      "No kernels yet. They show once a client defines them.",
    );
    setText(
      byId("kernels-note"),
      leftOut ? `without ${formatCount(leftOut)} that were used less recently` : "",
    );
    this.#failures.show(failures, record, "Nothing has failed.");
  }
}

function showTotals(record) {
  const { totals, workers, now_s: nowS, version } = record.latest;
  const tile = (id, text, note) => {
    setText(byId(id), text);
    setText(byId(`${id}-note`), note);
  };
  setText(byId("about"), `${version} · up ${formatAge(nowS)}`);
  const rate = (seconds) => formatRate(record.rateOf("done", nowS - seconds, nowS));
  tile("rate", rate(2), `${rate(60)} over a minute`);
  tile("running", formatCount(totals.running), `on ${plural(totals.slots, "slot")}`);
  tile("waiting", formatCount(totals.waiting), plural(totals.clients, "client"));
  const memoized = totals.memoized ? `, ${formatCount(totals.memoized)} memoized` : "";
  tile("done", formatCount(totals.done), plural(totals.rows_done, "row") + memoized);
  const share = totals.failed / (totals.done + totals.failed);
  tile(
    "failed",
    formatCount(totals.failed),
    totals.failed ? `${twoDigits.format(100 * share)}% of tasks` : "",
  );
  byId("failed").classList.toggle("bad", totals.failed > 0);
  tile("joined", formatCount(workers.length), `${formatCount(totals.workers_lost)} lost`);
}

new Page().run();
