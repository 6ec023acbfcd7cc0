"use strict";
const rankings = JSON.parse(document.getElementById("rankings").textContent);

// The arithmetic of ranking.tsv: failed runs come last, and equal scores share their mean rank.
function ranked(table, weight) {
  const rows = table.rows.map((cells) => Object.fromEntries(table.columns.map((name, i) => [name, cells[i]])));
  for (const row of rows) {
    row.overall = row.status === "ok" ? weight * row.batch + (1 - weight) * row.bio : null;
    row.key = row.overall === null ? -Infinity : Math.round(row.overall * 1e12);
  }
  const rivals = rows.filter((row) => row.role !== "control" && row.status !== "not applicable");
  if (!rivals.some((row) => row.status === "ok")) return rows;
  for (const row of rivals) {
    const count = (test) => rivals.filter((other) => test(other.key)).length;
    row.rank = count((key) => key > row.key) + (count((key) => key === row.key) + 1) / 2;
  }
  return rows;
}

const fixed = (value, digits = 2) => (value == null ? "" : value.toFixed(digits));
const shade = (value) => `rgba(0, 114, 178, ${0.45 * Math.min(Math.max(value ?? 0, 0), 1)})`;

function columnsOf(table, hasIntervals) {
  const text = (heading, key) => ({ heading, value: (row) => row[key], text: (row) => row[key] });
  const total = (heading, key) => ({
    heading,
    descending: true,
    value: (row) => row[key],
    text: (row) => (key === "overall" && row.status !== "ok" ? row.status : fixed(row[key])),
    title: (row) => [fixed(row[key], 4), row.note].join(" ").trim(),
    shade: (row) => row[key],
  });
  const span = (heading, low, high, digits) => ({
    heading,
    value: (row) => row[low],
    text: (row) => (hasIntervals && row[low] !== null ? `${fixed(row[low], digits)} to ${fixed(row[high], digits)}` : ""),
  });
  return [
    text("Rank", "rank"),
    {
      ...text("Method", "title"),
      kind: "name",
      title: (row) => row.title,
      text: (row) => row.title + (row.labels === "none" ? "" : " †"),
    },
    total("Overall", "overall"),
    text("Features", "features"),
    text("Scaling", "scaling"),
    text("Output", "output"),
    span("95% interval", "overall_low", "overall_high", 2),
    span("Ranks", "rank_best", "rank_worst", 0),
    total("Batch", "batch"),
    total("Bio", "bio"),
    { ...total("Label transfer", "label_transfer"), title: () => "Not ranked: how well each batch's types are called from the other batches" },
    ...table.metrics.map((heading, i) => ({
      heading,
      kind: "metric",
      descending: true,
      value: (row) => row.raw[i],
      text: (row) => (row.scaled[i] === null && row.raw[i] !== null ? `(${fixed(row.raw[i])})` : fixed(row.scaled[i])),
      title: (row) => (row.raw[i] === null ? "No value" : `${heading}, raw: ${fixed(row.raw[i], 4)}${row.scaled[i] === null ? " (not ranked)" : ""}`),
      shade: (row) => row.scaled[i],
    })),
    text("Lost types", "lost_types"),
    text("Note", "note"),
  ];
}

function sorted(rows, column, reversed) {
  const sign = Boolean(column.descending) === reversed ? 1 : -1;
  return rows.sort((a, b) => {
    const [x, y] = [column.value(a), column.value(b)];
    if (x == null || y == null) return (x == null) - (y == null);
    return sign * (typeof x === "string" ? x.localeCompare(y) : x - y);
  });
}

document.querySelectorAll(".details").forEach((section, index) => {
  const form = section.querySelector("form");
  const element = section.querySelector("table");
  const { weight: slider, panel, rescale } = form.elements;
  let order = { heading: "Rank", reversed: false };

  function draw() {
    const table = rankings.datasets[index][`${panel.value} ${rescale.value}`];
    const unmoved = Math.abs(slider.valueAsNumber - rankings.weight) < 0.005;
    const weight = unmoved ? rankings.weight : Math.round(slider.valueAsNumber * 100) / 100;
    const columns = columnsOf(table, unmoved);
    const sortedBy = columns.find((column) => column.heading === order.heading) ?? columns[0];
    form.querySelector("output").textContent = weight.toFixed(2);
    element.replaceChildren();

    const head = element.createTHead().insertRow();
    for (const column of columns) {
      const cell = head.appendChild(document.createElement("th"));
      const button = cell.appendChild(document.createElement("button"));
      cell.className = column.kind ?? "";
      button.textContent = column.heading;
      if (column === sortedBy) cell.ariaSort = Boolean(column.descending) === order.reversed ? "ascending" : "descending";
      button.onclick = () => {
        order = { heading: column.heading, reversed: column === sortedBy && !order.reversed };
        draw();
      };
    }
    const body = element.createTBody();
    for (const row of sorted(ranked(table, weight), sortedBy, order.reversed)) {
      const line = body.insertRow();
      line.className = row.status === "failed" ? "failed" : row.role;
      for (const column of columns) {
        const cell = line.insertCell();
        cell.className = column.kind ?? "";
        cell.textContent = column.text(row) ?? "";
        if (column.title) cell.title = column.title(row);
        if (column.shade) cell.style.background = shade(column.shade(row));
        if (column.kind === "name") cell.style.boxShadow = `inset 4px 0 ${row.colour}`;
      }
    }
  }

  slider.defaultValue = rankings.weight;
  form.oninput = draw;
  form.onreset = () => setTimeout(draw);
  draw();
});
