// What the reader has chosen. It is kept in the address, so it can be linked and reloaded.

// A link opens at the part of the page that its last choice belongs to.
const PARTS = new Map([
  ...["from", "to"].map((key) => [key, "upgrade"]),
  ...["text", "area", "release", "verdict"].map((key) => [key, "repros"]),
]);

let view = {};
let isGoingBack = false;

const inAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function choose(changes) {
  view = Object.fromEntries(Object.entries({ ...view, ...changes }).filter(([, value]) => value));
  draw();
  writeAddress();
}

// Only an open cell gets an entry of its own in the browser's history, so that Back closes it.
function writeAddress() {
  if (isGoingBack) return;
  const address = `#${new URLSearchParams(view)}`;
  if (view.repro && !inAddress().repro) {
    history.pushState({ isCell: true }, "", address);
  } else if (!view.repro && history.state?.isCell) {
    isGoingBack = true;
    history.back();
  } else {
    history.replaceState(history.state, "", address);
  }
}

function readAddress() {
  if (isGoingBack) {
    isGoingBack = false;
    writeAddress(); // The reader may have chosen more in the meantime.
  } else {
    const before = view;
    view = inAddress();
    draw();
    const last = Object.keys(view).findLast((key) => PARTS.has(key) && view[key] !== before[key]);
    if (last) byId(PARTS.get(last)).scrollIntoView();
  }
}

// Set a control. An address can be old or mistyped, so an unknown value gives the fallback.
function showChoice(id, value, fallback = "") {
  const select = byId(id);
  select.value = [...select.options].some((option) => option.value === value) ? value : fallback;
  return select.value;
}
