// What every page needs: its data, maps, controls and sortable tables.
"use strict";

const $ = (id) => document.getElementById(id);
const spoken = (name) => name.replaceAll("_", " ");
const sentence = (text) => text[0].toUpperCase() + text.slice(1);
const named = (names) => names.map((name) => [name, sentence(spoken(name))]);
const largest = (list) => list.reduce((most, value) => Math.max(most, Math.abs(value) || 0), 0);
// Plotly reads a few HTML tags in its labels, so users' text is escaped for it.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function number(value, { digits = 0, signed = false } = {}) {
  if (!Number.isFinite(value)) return "";
  const signDisplay = signed ? "exceptZero" : "negative";
  const key = `${digits}${signDisplay}`;
  number[key] ??= new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay });
  return number[key].format(value);
}

// The reverse of Payload in page.py. An array becomes a function of its indices, unpacked on first use.
async function loadData() {
  const packed = Uint8Array.from(atob($("data").textContent), (letter) => letter.charCodeAt(0));
  const buffer = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  const length = new DataView(buffer).getUint32(0, true);
  const bytes = new Uint8Array(buffer, 4 + length);
  return JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)), (_, value) => {
    if (value?.$offset === undefined) return value;
    let values;
    return (...indices) => {
      values ??= unpack(bytes, value);
      return values[indices.reduce((at, index, axis) => at * value.shape[axis] + index, 0)] / value.scale;
    };
  });
}

function unpack(bytes, { $offset, shape }) {
  const count = shape.reduce((a, b) => a * b), values = new Int32Array(count), row = shape.at(-1);
  for (let i = 0, at = $offset; i < count; i++, at++) {
    const folded = bytes[at] | (bytes[at + count] << 8) | (bytes[at + 2 * count] << 16) | (bytes[at + 3 * count] << 24);
    values[i] = (i % row ? values[i - 1] : 0) + ((folded >>> 1) ^ -(folded & 1));
  }
  return values;
}

// Replace a control's options, keeping its choice if that is still on offer.
function offer(id, options, fallback = options[0][0]) {
  const select = $(id), before = select.value;
  select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  select.value = options.some(([value]) => String(value) === before) ? before : fallback;
  select.disabled = options.length === 1;
  return select.value;
}

// Cells are text, or [text, the value to sort by].
function fillTable(table, headings, rows) {
  const head = document.createElement("thead"), body = document.createElement("tbody");
  const headRow = head.insertRow();
  headings.forEach((text, column) => {
    const cell = headRow.appendChild(document.createElement("th"));
    const holder = table.matches(".sortable") ? cell.appendChild(document.createElement("button")) : cell;
    holder.textContent = text;
    if (Array.isArray(rows[0]?.[column])) cell.className = "number";
  });
  for (const cells of rows) {
    const row = body.appendChild(document.createElement("tr"));
    for (const content of cells) {
      const cell = row.appendChild(document.createElement("td"));
      cell.textContent = Array.isArray(content) ? content[0] : content;
      if (Array.isArray(content)) Object.assign(cell, { className: "number" }).dataset.value = content[1];
    }
  }
  table.replaceChildren(head, body);
  return body;
}

document.addEventListener("click", ({ target }) => {
  const heading = target.closest?.(".sortable th");
  if (!heading) return;
  const body = heading.closest("table").tBodies[0], numeric = heading.matches(".number");
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";
  const order = new Intl.Collator("en", { numeric: true }).compare;
  const keyed = [...body.rows].map((row) => [row.cells[heading.cellIndex], row]);
  keyed.sort(([a], [b]) => (descending ? -1 : 1) * (numeric ? a.dataset.value - b.dataset.value : order(a.textContent, b.textContent)));
  body.replaceChildren(...keyed.map(([, row]) => row));
});

// Plotly would fetch a world map; it gets an empty one, and our zones sit on the equator, where degrees are square.
const GRID = 20000;
window.PlotlyGeoAssets = { topojson: { world_110m: { type: "Topology", objects: {}, arcs: [] } } };

function features(level) {
  const ring = (steps) => {
    const corners = [];
    for (let i = 0, x = 0, y = 0; i < steps.length; i += 2) corners.push([(x += steps[i]) / GRID, (y += steps[i + 1]) / GRID]);
    return corners;
  };
  return (level.features ??= {
    type: "FeatureCollection",
    features: level.outlines.map((polygons, zone) => ({
      type: "Feature", id: `z${zone}`, properties: {},
      geometry: { type: "MultiPolygon", coordinates: polygons.map((rings) => rings.map(ring)) },
    })),
  });
}

// The zones' extent, widened to the shape of the box that shows them.
function frame(level, box) {
  level.extent ??= features(level).features.flatMap(({ geometry }) => geometry.coordinates.flat(2))
    .reduce(([x, y], corner) => [Math.max(x, corner[0]), Math.max(y, corner[1])], [0, 0]);
  const [x, y] = level.extent, aspect = box.clientWidth / (box.clientHeight - 84);
  const half = 0.51 * Math.max(y, x / aspect), around = (middle, reach) => ({ range: [middle - reach, middle + reach] });
  return { lonaxis: around(x / 2, half * aspect), lataxis: around(y / 2, half) };
}

// Both scales can be told apart with any kind of colour blindness.
const evenly = (colours) => colours.map((colour, index) => [index / (colours.length - 1), colour]);
const DIVERGING = evenly(["#8c4a06", "#e08214", "#fdd9a8", "#f7f7f7", "#b9d8ea", "#4393c3", "#0b3f7a"]);
const SEQUENTIAL = evenly(["#f7f7f7", "#b9d8ea", "#4393c3", "#0b3f7a"]);
const FONT = { family: "system-ui, sans-serif", size: 12, color: "#1d2733" };
const QUIET = { responsive: true, displayModeBar: false };
const ZOOMING = { scrollZoom: true, displayModeBar: true, displaylogo: false, modeBarButtons: [["zoomInGeo", "zoomOutGeo", "resetGeo", "toImage"]] };

const outline = (shapes, zones, width, color) => ({
  type: "choropleth", geojson: features(shapes), locations: zones.map((zone) => `z${zone}`), z: zones.map(() => 0),
  colorscale: evenly(["rgba(0,0,0,0)", "rgba(0,0,0,0)"]), showscale: false, hoverinfo: "skip", marker: { line: { width, color } },
});

// A few zones hold most jobs, so colour follows the square root of a value; the legend shows true values.
function drawMap(id, level, values, { unit, limit, digits = 0, borders, chosen, zoom = false, signed = true, style = {} }) {
  limit = (limit ?? largest(values)) || 1;
  const root = (value) => Math.sign(value) * Math.sqrt(Math.abs(value));
  const power = 10 ** Math.floor(Math.log10(limit)), top = Math.floor(limit / power) * power;
  const ticks = [top, Number((top / 4).toPrecision(1)), 0].flatMap((tick) => (signed && tick ? [tick, -tick] : [tick]));
  const traces = [{
    type: "choropleth", geojson: features(level), locations: values.map((_, zone) => `z${zone}`),
    z: values.map((value) => root(value) || 0), customdata: values, hoverinfo: "text",
    text: values.map((value, zone) => `${plain(level.names[zone])}<br>${number(value, { digits, signed }) || "no value"} ${plain(unit)}`),
    zmin: signed ? -root(limit) : 0, zmax: root(limit), colorscale: signed ? DIVERGING : SEQUENTIAL,
    marker: { line: { width: values.length > 200 ? 0.25 : 0.7, color: "#8793a0" } },
    colorbar: {
      orientation: "h", y: 0, yanchor: "top", len: 0.9, thickness: 12, outlinewidth: 0, tickangle: 0,
      title: { text: plain(unit), side: "bottom" }, tickvals: ticks.map(root),
      ticktext: ticks.map((tick) => tick.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 2, signDisplay: signed ? "exceptZero" : "auto" })),
    },
    ...style,
  }];
  if (borders && borders !== level) traces.push(outline(borders, borders.ids.map((_, zone) => zone), 0.9, "#46525f"));
  if (chosen !== undefined) traces.push(outline(level, [chosen], 2.5, "#000"));
  const layout = {
    font: FONT, margin: { l: 0, r: 0, t: 4, b: 80 }, uirevision: "kept", dragmode: zoom && "pan",
    geo: { visible: false, projection: { type: "equirectangular" }, ...frame(level, $(id)) },
  };
  return Plotly.react(id, traces, layout, { ...QUIET, scrollZoom: false, ...(zoom && ZOOMING) });
}

// The page says when it is drawn, for programs that print or photograph it.
async function redraw(...work) {
  document.body.ariaBusy = "true";
  await Promise.all(work.map((task) => task()));
  document.body.ariaBusy = "false";
}

// Paper is narrower than the screen and charts cannot redraw in time, so print shows copies that scale.
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
  for (const old of document.querySelectorAll(".paper-copy")) old.remove();
  for (const chart of document.querySelectorAll(".js-plotly-plot")) {
    const layers = [...chart.querySelectorAll(".main-svg")], copy = layers[0].cloneNode(false);
    copy.setAttribute("viewBox", `0 0 ${copy.getAttribute("width")} ${copy.getAttribute("height")}`);
    copy.setAttribute("class", "paper-copy");
    copy.style.display = "none";
    for (const layer of layers) copy.append(...layer.cloneNode(true).children);
    for (const clipped of copy.querySelectorAll("[clip-path]")) clipped.removeAttribute("clip-path");
    for (const part of copy.querySelectorAll("[id]")) part.id += "-paper";
    for (const part of copy.querySelectorAll("[style*='url(']")) part.style.fill = part.style.fill.replace(/"?\)$/, '-paper")');
    chart.after(copy);
  }
});
