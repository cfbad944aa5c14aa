// The report's charts of the region as a whole, and its map of congestion.
"use strict";

const SCENARIO_COLOURS = ["#46525f", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
// From, name, colour and width. Darker and wider is worse, so the map reads without colour too.
const LOADS = [[0, "Under 50%", "#c9d1d9", 0.6], [0.5, "50 to 80%", "#92c5de", 1], [0.8, "80 to 100%", "#e69f00", 1.5], [1, "100 to 125%", "#c4420f", 2], [1.25, "Over 125%", "#4d0a1e", 2.5]];

function drawIndicators({ indicators, agents }) {
  const colour = (name) => SCENARIO_COLOURS[agents[0].scenarios.findIndex((each) => each.name === name) % SCENARIO_COLOURS.length];
  const boxes = indicators.map(({ title }) => {
    const figure = $("indicators").appendChild(document.createElement("figure"));
    figure.appendChild(document.createElement("figcaption")).textContent = sentence(title);
    return Object.assign(figure.appendChild(document.createElement("div")), { className: "chart" });
  });
  return Promise.all(indicators.map(({ unit, format, lines }, index) => {
    const traces = lines.flatMap(({ name, year, mean, p05, p95 }) => [
      { x: [...year, ...[...year].reverse()], y: [...p05, ...[...p95].reverse()], mode: "none", fill: "toself", fillcolor: `${colour(name)}30`, hoverinfo: "skip", showlegend: false },
      { x: year, y: mean, name: plain(name), mode: "lines", line: { color: colour(name) }, showlegend: lines.length > 1 },
    ]);
    // An axis spans at least a tenth of the value, so that next to no change looks like none.
    const all = lines.flatMap(({ p05, p95 }) => [...p05, ...p95]), low = Math.min(...all), high = Math.max(...all);
    const margin = Math.max(0.05 * (high - low), (0.1 * Math.abs(high) - (high - low)) / 2);
    return Plotly.react(boxes[index], traces, {
      font: FONT, margin: { l: 64, r: 16, t: 28, b: 28 }, hovermode: "x unified", legend: { orientation: "h", y: 1, yanchor: "bottom" },
      xaxis: { fixedrange: true, tickformat: "d" },
      yaxis: { fixedrange: true, automargin: true, range: [low - margin, high + margin], tickformat: format.endsWith("%") ? format : "", hoverformat: format, title: { text: sentence(unit) } },
    }, QUIET);
  }));
}

function drawRoads({ roads, levels }) {
  const { count, ends, load } = roads[offer("roads", roads.map(({ name }, i) => [i, name]), roads.length > 2 ? 2 : 0)];
  const traces = LOADS.map(([, name, color, width]) => ({ type: "scattergeo", mode: "lines", name, lon: [], lat: [], line: { color, width }, hoverinfo: "skip" }));
  for (let link = 0; link < count; link++) {
    const { lon, lat } = traces[LOADS.filter(([from]) => load(link) >= from).length - 1];
    lon.push(ends(0, link) / GRID, ends(2, link) / GRID, null);
    lat.push(ends(1, link) / GRID, ends(3, link) / GRID, null);
  }
  const borders = levels.at(-1);
  return Plotly.react("road-map", [outline(borders, borders.ids.map((_, zone) => zone), 0.7, "#8793a0"), ...traces], {
    font: FONT, margin: { l: 0, r: 0, t: 4, b: 80 }, uirevision: "kept", dragmode: "pan",
    legend: { orientation: "h", y: 0, yanchor: "top", itemsizing: "constant", title: { text: "Vehicles against capacity" } },
    geo: { visible: false, projection: { type: "equirectangular" }, ...frame(borders, $("road-map")) },
  }, { ...QUIET, ...ZOOMING });
}
