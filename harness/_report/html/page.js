// Putting the page together.

function showPlatform() {
  const grid = report.grids[byId("platform").selectedIndex];
  drawPlot(grid);
  setUpComparison(grid);
  setUpGrid(grid);
}

function openFromNews({ repro, environment }) {
  const places = report.grids.flatMap((grid) => {
    const row = grid.rows.find(({ name }) => name === repro);
    const column = grid.columns.findIndex(({ name }) => name === environment);
    return row && column >= 0 ? [[grid, row, column]] : [];
  });
  const measured = places.find(([, row, column]) => cellOf(row, column).measured);
  openDrawer(...(measured ?? places.find(([, row, column]) => row.strips[column])));
}

fillSelect(byId("platform"), report.grids.map(({ platform }) => [platform, platform]));
byId("platform").onchange = showPlatform;
byId("platforms").hidden = report.grids.length < 2;
showPlatform();
drawLegend();
listenToKeys(byId("grid"));

for (const button of document.querySelectorAll("[data-repro]")) {
  button.onclick = () => openFromNews(button.dataset);
}
for (const place of document.querySelectorAll("[data-strip]")) {
  place.append(strip(place.dataset.strip, place.dataset.environment));
}
byId("drawer").addEventListener("click", ({ target, currentTarget }) => {
  if (target === currentTarget) currentTarget.close(); // Only its backdrop is not covered.
});
