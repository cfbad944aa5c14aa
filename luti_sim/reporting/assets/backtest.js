// The back-test's maps and its table of zones.
"use strict";

loadData().then(async ({ levels, views, years }) => {
  function draw() {
    const view = views[offer("view", views.map(({ label, level }, i) => [i, `${sentence(label)} by ${spoken(level)}`]))];
    const level = levels.find(({ name }) => name === view.level);
    const errors = level.ids.map((_, zone) => view.mean(zone) - view.observed(zone));
    const misses = level.ids.map((_, zone) => Math.max(view.p05(zone) - view.observed(zone), 0) + Math.min(view.p95(zone) - view.observed(zone), 0));
    const cell = (value, options) => [number(value, options), value];
    const worst = errors.map((_, zone) => zone).sort((a, b) => Math.abs(errors[b]) - Math.abs(errors[a]));
    fillTable($("zones"), [sentence(spoken(level.name)), years[0], years[1], "Forecast", "5%", "95%", "Error"], worst.map((zone) =>
      [level.names[zone], ...["before", "observed", "mean", "p05", "p95"].map((key) => cell(view[key](zone))), cell(errors[zone], { signed: true })]));
    const options = { limit: largest(errors), borders: levels.at(-1), zoom: true };
    return Promise.all([
      drawMap("error-map", level, errors, { ...options, unit: `${view.label} too many or too few` }),
      drawMap("range-map", level, misses, { ...options, unit: `${view.label} by which the range was too high or too low` }),
    ]);
  }
  await redraw(draw);
  $("view").addEventListener("change", () => redraw(draw));
});
