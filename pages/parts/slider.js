// The page's side of a live slider. It follows live.js, which it is joined to.

const ready = (window.adscoreFrames ??= new Map());

// Draws a slider's pictures. The slider and its frames load in either order, so each calls this.
function prepare({ name, view }) {
  const input = document.querySelector(`.st-key-slider-${name} input`);
  const { holder, view: sent } = ready.get(name) ?? {};
  if (sent !== view || input?.view !== view) return;
  Promise.resolve(input.prepare()).then(() => (holder.dataset.ready = name));
}

export default function ({ parentElement, data, setStateValue }) {
  if ("frames" in data) {
    if (ready.get(data.name)?.view !== data.view) ready.set(data.name, { view: data.view, ...JSON.parse(data.frames) });
    ready.get(data.name).holder = parentElement;
    delete parentElement.dataset.ready;
    return prepare(data);
  }
  const input = parentElement.querySelector("input");
  const output = parentElement.querySelector("output");
  parentElement.querySelector("span").textContent = data.label;
  input.setAttribute("aria-label", data.label);
  input.max = data.labels.length - 1;
  // Python's value is stale while the thumb is held, or a later move is still on its way.
  input.isAhead = () => (input.lastMove ?? 0) > data.lastMove;
  if (!input.isHeld && !input.isAhead()) {
    input.value = data.index;
    output.textContent = data.labels[data.index];
    input.setAttribute("aria-valuetext", data.labels[data.index]);
  }
  // Its frames hold every other slider where Python last saw it, so they are wrong while one of those is ahead.
  connectSlider(input, output, data.labels, () => {
    const others = [...document.querySelectorAll(".slider input")].filter((other) => other !== input);
    const packed = ready.get(data.name);
    return packed?.view === data.view && !others.some((other) => other.isAhead?.()) && packed;
  });
  // Keys move it a stop at a time, so wait for a pause before Python and the URL follow.
  input.onchange = () => {
    const move = { value: data.stops[input.value], at: (input.lastMove = Date.now()) };
    clearTimeout(input.pause);
    input.pause = setTimeout(() => setStateValue("move", move), 120);
  };
  input.view = data.view;
  prepare(data);
}
