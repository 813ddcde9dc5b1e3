// Putting the page together.

const drawn = {};

// Drawing a part again would lose its focus and its scroll position.
function drawIfChanged(part, choices, drawPart) {
  const key = JSON.stringify(choices);
  if (drawn[part] !== key) drawPart();
  drawn[part] = key;
}

function draw() {
  const platform = showChoice("platform", view.platform, report.grids[0].platform);
  const grid = report.grids[byId("platform").selectedIndex];
  drawIfChanged("platform", platform, () => {
    drawPlot(grid);
    fillComparison(grid);
    fillFilters(grid);
  });
  drawIfChanged("comparison", [platform, showComparison(grid)], () => drawComparison(grid));
  drawIfChanged("grid", [platform, showFilters(grid)], () => drawGrid(grid));
  const row = grid.rows.find(({ name }) => name === view.repro);
  const column = grid.columns.findIndex(({ name }) => name === view.in);
  drawIfChanged("cell", [platform, view.repro, view.in], () =>
    row && column >= 0 ? openDrawer(grid, row, column) : byId("drawer").close(),
  );
}

function openCell(grid, row, column) {
  const platform = grid === report.grids[0] ? "" : grid.platform;
  choose({ platform, repro: row.name, in: grid.columns[column].name });
}

const closeCell = () => choose({ repro: "", in: "" });

function openFromNews({ repro, environment }) {
  const places = report.grids.flatMap((grid) => {
    const row = grid.rows.find(({ name }) => name === repro);
    const column = grid.columns.findIndex(({ name }) => name === environment);
    return row && column >= 0 ? [[grid, row, column]] : [];
  });
  const measured = places.find(([, row, column]) => cellOf(row, column).measured);
  const place = measured ?? places.find(([, row, column]) => row.strips[column]) ?? places[0];
  if (place) openCell(...place);
}

function listenToDrawer(drawer) {
  drawer.onclose = () => drawer.open || (view.repro && closeCell());
  // Only its backdrop is not covered. A selection that ends there began on the text.
  let pressed;
  drawer.onpointerdown = ({ target }) => {
    pressed = target;
  };
  drawer.onclick = ({ target }) => {
    if (target === drawer && pressed === drawer) closeCell();
  };
}

fillSelect(byId("platform"), report.grids.map(({ platform }) => [platform, platform]));
byId("platforms").hidden = report.grids.length < 2;
for (const id of ["platform", ...PARTS.keys()]) {
  byId(id).oninput = ({ target }) => choose({ [id]: target.value });
}
byId("skip").onclick = (event) => {
  event.preventDefault(); // Following it would replace the choices in the address.
  byId("text").focus();
};
drawLegend();
readAddress();
addEventListener("popstate", readAddress);
addEventListener("pageshow", draw); // After Back, a browser may restore the controls by itself.
listenToKeys(byId("grid"));
listenToDrawer(byId("drawer"));

for (const button of document.querySelectorAll("[data-repro]")) {
  button.onclick = () => openFromNews(button.dataset);
}
