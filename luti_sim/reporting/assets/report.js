// The report's controls. Scenario 0 is the baseline, whose statistics are counts; the others hold differences from it.
"use strict";

const MEAN = 0, LOW = 1, HIGH = 2;
const MOST_ROWS = 3000; // a longer table takes seconds to lay out, at every change of a control
const ACCOUNT = [["Start", 1], ["New", 1], ["Closed", -1], ["Moved in", 1], ["Moved out", -1], ["Events", 1], ["End", 1]];

loadData().then(async (data) => {
  const levelNames = data.levels.map((level) => level.name);
  const levelOf = (name) => data.levels[levelNames.indexOf(name)];
  const firstYear = data.years[0], last = data.years.length - 1;
  const chosenZones = {};
  let who, baseline;

  function readControls() {
    who = data.agents[$("agent") ? offer("agent", data.agents.map(({ label }, i) => [i, sentence(label)])) : 0];
    [baseline] = who.scenarios;
    const index = Number(offer("scenario", who.scenarios.map(({ name }, i) => [i, name]), Math.min(1, who.scenarios.length - 1)));
    const change = index ? `difference from ${baseline.name}` : `change since ${firstYear}`;
    const has = (key) => [0, index].every((each) => Object.values(who.scenarios[each].views)[0][key]);
    const space = [["logPrice", "Price, %"], ["capacity", "Space built"]].filter(([key]) => has(key));
    const measure = offer("measure", [["change", index ? "Difference" : "Change"], ["percent", index ? "Difference, %" : "Change, %"], ["count", sentence(who.label)], ["density", "Per km²"], ...space]);
    const level = offer("level", named(levelNames));
    const model = offer("model", named(data.models.filter((name) => levelNames.indexOf(name) <= levelNames.indexOf(level))));
    const segments = who.segments.map((name) => [name, name === "total" ? "All" : sentence(spoken(name))]);
    const bySegment = space.every(([key]) => key !== measure);
    const segment = who.segments.indexOf(offer("segment", [segments.at(-1), ...(bySegment ? segments.slice(0, -1) : [])]));
    const year = Number($("year").value), key = `${model}/${level}`;
    $("year-shown").textContent = data.years[year];
    return { index, change, measure, level: levelOf(level), segment, year, view: who.scenarios[index].views[key], base: baseline.views[key] };
  }

  // A zone's reference (the base year, or the baseline), its change from that with the range, and its count.
  function figures({ index, view, base, segment, year }, zone) {
    const reference = base.statistics(MEAN, segment, zone, index ? year : 0);
    const [change, low, high] = [MEAN, LOW, HIGH].map((kind) => view.statistics(kind, segment, zone, year) - (index ? 0 : reference));
    const gained = (key) => (view[key] && base[key] ? view[key](zone, year) - base[key](zone, index ? year : 0) : NaN);
    const space = { logPrice: 100 * Math.expm1(gained("logPrice")), capacity: gained("capacity") };
    return { reference, change, low, high, count: reference + change, percent: reference ? (100 * change) / reference : NaN, ...space };
  }

  async function draw({ table = true } = {}) {
    const now = readControls(), { level, measure } = now;
    const zones = level.ids.map((_, zone) => figures(now, zone));
    const ranked = zones.map((_, zone) => zone).sort((a, b) => zones[b].change - zones[a].change);
    const chosen = (chosenZones[level.name] ??= ranked[0]);
    const values = zones.map((each, zone) => (measure === "density" ? each.count / level.km2[zone] : each[measure]));
    const unit = { change: who.label, percent: `% of ${who.label}`, count: who.label, density: `${who.label} per km²`, logPrice: "% of the price", capacity: `places for ${who.label}` }[measure];
    const [scenario, segment] = ["scenario", "segment"].map((id) => $(id).selectedOptions[0].text);
    const signed = measure !== "count" && measure !== "density";
    const shown = signed ? ({ logPrice: "price, ", capacity: "space, " }[measure] ?? "") + now.change : unit;
    $("map-title").textContent = `${scenario}, ${data.years[now.year]}${segment === "All" ? "" : `, ${segment}`}: ${shown}`;
    // The scale is the last year's, so that moving through the years shows the change building up.
    const finals = level.ids.map((_, zone) => Math.abs(figures({ ...now, year: last }, zone).change));
    const limit = { change: Math.max(largest(finals), largest(values)), percent: Math.min(largest(values), 200) }[measure];
    if (table) fillZones(now, zones, ranked);
    showZone(now, chosen);
    await drawMap("map", level, values, { unit, limit, signed, digits: measure === "percent" || measure === "logPrice" ? 1 : 0, borders: data.levels.at(-1), chosen, zoom: true });
  }

  function fillZones({ index, level, year }, zones, all) {
    const cut = all.length > MOST_ROWS, ranked = cut ? [...all.slice(0, MOST_ROWS / 2), ...all.slice(-MOST_ROWS / 2)] : all;
    $("cut").hidden = !cut;
    $("cut").textContent = `The table holds the ${number(MOST_ROWS / 2)} zones with the highest change and as many with the lowest. The map and the saved tables hold all ${number(all.length)}.`;
    const cell = (value, options) => [number(value, options), Number.isFinite(value) ? value : -1e300];
    const headings = [sentence(spoken(level.name)), "Id", index ? baseline.name : firstYear, index ? who.scenarios[index].name : data.years[year], index ? "Difference" : "Change", "5%", "95%", "Percent"];
    const body = fillTable($("zones"), headings, ranked.map((zone) => {
      const { reference, count, change, low, high, percent } = zones[zone];
      const signed = [change, low, high].map((value) => cell(value, { signed: true }));
      const share = cell(percent, { signed: true, digits: 1 });
      if (index && Math.abs(change) > reference / 2 && Math.abs(change) >= 10) share[0] = `⚠ ${share[0]}`;
      return [level.names[zone], level.ids[zone], cell(reference), cell(count), ...signed, share];
    }));
    ranked.forEach((zone, row) => (body.rows[row].dataset.zone = zone));
  }

  function showZone(now, zone) {
    const { index, view, base, level, segment } = now;
    $("zone-name").textContent = level.names[zone];
    const series = (kind) => data.years.map((_, year) => view.statistics(kind, segment, zone, year));
    const line = (kind, name, more) => ({ x: data.years, y: series(kind), name, mode: "lines", line: { width: 0, color: "#1f5f99" }, hovertemplate: "%{y:,.0f}", showlegend: false, ...more });
    Plotly.react("fan", [
      line(LOW, "5%"),
      line(HIGH, "90% range", { fill: "tonexty", fillcolor: "rgba(67,147,195,0.3)", showlegend: true }),
      line(MEAN, "Mean", { line: { width: 2.5, color: "#1f5f99" }, showlegend: true }),
    ], {
      font: FONT, margin: { l: 64, r: 16, t: 24, b: 24 }, hovermode: "x unified", legend: { orientation: "h", y: 1, yanchor: "bottom" },
      xaxis: { fixedrange: true, tickformat: "d", dtick: Math.ceil((data.years[last] - firstYear) / 5) },
      yaxis: { fixedrange: true, tickformat: ",.0f", automargin: true, title: { text: plain(index ? `Difference in ${who.label}` : sentence(who.label)) } },
    }, QUIET);

    const columns = (own, other, options) => (index ? [other, own, own - other] : [own]).map((value, i) => [number(value, { ...options, signed: options.signed || i === 2 }), value]);
    const headings = index ? [baseline.name, "Scenario", "Difference"] : [sentence(who.label)];
    fillTable($("account"), [`${firstYear} to ${data.years[last]}`, ...headings], ACCOUNT.map(([name, sign], row) =>
      [name, ...columns(sign * view.account(row, segment, zone), sign * base.account(row, segment, zone), { signed: row % 6 > 0 })]));
    const term = (source, name) => (source.termNames.includes(name) ? source.terms(source.termNames.indexOf(name), segment, zone) : 0);
    fillTable($("terms"), ["Utility gained against the region", ...(index ? headings : ["Utility"])], view.termNames.map((name) =>
      [name, ...columns(term(view, name), term(base, name), { digits: 3, signed: true })]));
    const full = Array.from({ length: data.years[last] - firstYear + 1 }, (_, year) => view.full(zone, year));
    const spans = full.flatMap((bound, year) => {
      if (!bound || full[year - 1]) return [];
      const end = [...full, 0].indexOf(0, year) - 1;
      return end > year ? `${firstYear + year} to ${firstYear + end}` : `${firstYear + year}`;
    });
    $("capacity").textContent = spans.length ? `Full in most replications in ${spans.join(", ")}.` : "Not full in any year, in most replications.";
  }

  function drawLevels() {
    const effects = who.scenarios.slice(1).map(({ name }, i) => [i + 1, `Effect of ${name}`]);
    const plainChange = Object.keys(who.uncalibrated).length ? [["plain", "Change, uncalibrated"]] : [];
    const basis = offer("basis", [...effects, ...plainChange, [0, `Change, ${who.calibrated ? "" : "un"}calibrated`]]);
    const fine = offer("fine", named(data.models.slice(0, -1)));
    const coarse = offer("coarse", named(data.models.slice(data.models.indexOf(fine) + 1)), data.models.at(-1));
    const level = levelOf(coarse), segment = who.segments.indexOf($("segment").value), index = Number(basis);
    const [a, b] = [fine, coarse].map((model) => level.ids.map((_, zone) => {
      const key = `${model}/${coarse}`;
      if (basis === "plain") return who.uncalibrated[key](segment, zone);
      return figures({ index, view: who.scenarios[index].views[key], base: baseline.views[key], segment, year: last }, zone).change;
    }));
    const gap = b.map((value, zone) => value - a[zone]);
    const limit = largest([a, b, gap].flat());
    const sector = who.segments[segment] === "total" ? "" : ` (${spoken(who.segments[segment])})`;
    const unit = `${index ? "Effect on" : "Change in"} ${who.label}${sector} by ${data.years[last]}`;
    $("fine-title").textContent = `By the ${spoken(fine)} model`;
    $("coarse-title").textContent = `By the ${spoken(coarse)} model`;
    $("gap-title").textContent = `${sentence(spoken(coarse))} less ${spoken(fine)}`;
    return Promise.all(Object.entries({ fine: a, coarse: b, gap }).map(([id, values]) => drawMap(`${id}-map`, level, values, { unit, limit })));
  }

  const choose = (zone) => {
    chosenZones[$("level").value] = zone;
    return redraw(() => draw({ table: false }));
  };
  const levelMaps = () => $("levels") && drawLevels();

  Object.assign($("year"), { max: last }).value = last;
  await redraw(draw, levelMaps, () => $("indicators") && drawIndicators(data), () => $("roads") && drawRoads(data));
  $("roads")?.addEventListener("change", () => redraw(() => drawRoads(data)));
  $("explore").addEventListener("change", ({ target }) => redraw(draw, () => ["segment", "agent", "measure"].includes(target.id) && levelMaps()));
  $("year").addEventListener("input", () => ($("year-shown").textContent = data.years[$("year").value]));
  $("levels")?.addEventListener("change", () => redraw(levelMaps));
  $("map").on("plotly_click", ({ points }) => choose(Number(points[0].location.slice(1))));
  $("zones").addEventListener("click", ({ target }) => {
    const row = target.closest("tbody tr");
    if (row) choose(Number(row.dataset.zone));
  });
});
