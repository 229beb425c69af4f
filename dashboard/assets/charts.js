// A chart of some of the samples' fields over time.
"use strict";

class Chart {
  #canvas;
  #fields;
  #measure;
  #drawing = null;

  // `measure(record, field, fromS, toS)` gives the value for a stretch of time.
  constructor(canvas, fields, measure) {
    this.#canvas = canvas;
    this.#fields = fields;
    this.#measure = measure;
    addTip(canvas, (x) => this.#describe(x));
  }

  show(view) {
    const drawing = (this.#drawing = new Drawing(this.#canvas, view, 44));
    const stepS = stepOf(view);
    // At fixed times, so that the curve slides along and doesn't shimmer.
    const times = [];
    for (let timeS = Math.floor(view.fromS / stepS) * stepS; timeS < view.toS; timeS += stepS)
      times.push(timeS);
    times.push(view.toS);
    const curves = this.#fields.map((field) => times.map((timeS) => this.#valueAt(field, timeS)));
    const top = roundedUp(Math.max(...curves.flat()));
    const y = (value) => drawing.bottom - (value / top) * (drawing.bottom - 8);

    for (const value of [0, top / 2, top]) {
      drawing.box("--line", drawing.left, Math.round(y(value)), drawing.right, 1);
      drawing.text(
        "--faint",
        formatShort(value),
        drawing.left - 8,
        y(value) - (value ? 0 : 3),
        "right",
      );
    }
    drawing.timeAxis();
    drawing.pen.rect(drawing.left, 0, drawing.right, drawing.bottom);
    drawing.pen.clip();
    curves.forEach((values, index) => {
      if (!values.some((value) => value > 0)) return;
      const points = values.map((value, at) => [
        drawing.x(times[at]),
        value > 0 ? y(value) - 0.5 : y(0) + 1,
      ]);
      drawCurve(drawing, `--${this.#fields[index]}`, points);
    });
  }

  #valueAt(field, timeS) {
    const { view } = this.#drawing;
    return this.#measure(view.record, field, timeS - stepOf(view), timeS);
  }

  #describe(x) {
    if (!this.#drawing || x < this.#drawing.left) return null;
    const timeS = this.#drawing.timeAt(x);
    const lines = this.#fields.map(
      (field) => `${formatRate(this.#valueAt(field, timeS))} ${field}`,
    );
    return [this.#drawing.view.record.clockTime(timeS), ...lines].join("\n");
  }
}

const stepOf = (view) => Math.max(0.5, view.periodS / 60);

// To a number whose half is round as well.
function roundedUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [2, 4, 6, 8, 10].map((factor) => factor * power).find((top) => top >= value);
}

function drawCurve(drawing, colour, points) {
  const { pen } = drawing;
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.strokeStyle = pen.fillStyle = drawing.colour(colour);
  pen.lineWidth = 1.5;
  pen.lineJoin = "round";
  pen.stroke();
  pen.lineTo(points.at(-1)[0], drawing.bottom + 1);
  pen.lineTo(points[0][0], drawing.bottom + 1);
  pen.globalAlpha = 0.13;
  pen.fill();
  pen.globalAlpha = 1;
}
