"use strict";
const PLAY_MILLISECONDS = 9000;
const SLOWEST_FRAME_MILLISECONDS = 800;

const dataOf = (element) => JSON.parse(element.querySelector(":scope > script").textContent);

// Each of these returns a function that shows a frame.
function pictureShower(view) {
  const { shapes, frames } = dataOf(view);
  const points = view.querySelectorAll(".point");
  return (frame) => {
    const [index, wandering, presented] = frames[frame];
    const shape = shapes[index];
    const wrong = atob(shape.wrong);
    view.querySelectorAll(".region").forEach((region, at) => region.setAttribute("d", shape.regions[at]));
    view.querySelector(".line").setAttribute("d", shape.line);
    view.querySelector(".wandering").setAttribute("d", wandering);
    view.querySelector(".remark").textContent = shape.remark;
    points.forEach((point, at) => {
      point.classList.toggle("wrong", Boolean((wrong.charCodeAt(at >> 3) >> (at & 7)) & 1));
      point.classList.toggle("presented", at === presented);
      if (shape.places.length) point.transform.baseVal.getItem(0).setTranslate(...shape.places[at]);
    });
  };
}

function readoutShower(player) {
  const { readouts, cursor } = dataOf(player);
  return (frame) => {
    player.querySelectorAll("output").forEach((output, at) => (output.textContent = readouts[frame][at]));
    player.querySelector("input").setAttribute("aria-valuetext", readouts[frame][0]);
    player.querySelector(".cursor").style.left = `${cursor[frame]}%`;
  };
}

for (const player of document.querySelectorAll(".player")) {
  const slider = player.querySelector("input");
  const button = player.querySelector("button");
  const last = Number(slider.max);
  const showers = [readoutShower(player), ...Array.from(player.querySelectorAll(".view"), pictureShower)];
  let timer = null;

  const show = (frame) => {
    slider.value = frame;
    showers.forEach((shower) => shower(slider.valueAsNumber));
  };
  const stop = () => {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  };
  const advance = () => {
    show(slider.valueAsNumber + 1);
    if (slider.valueAsNumber === last) stop();
  };
  const play = () => {
    if (slider.valueAsNumber === last) show(0);
    timer = setInterval(advance, Math.min(PLAY_MILLISECONDS / last, SLOWEST_FRAME_MILLISECONDS));
    button.textContent = "Pause";
  };

  slider.addEventListener("input", () => {
    stop();
    show(slider.valueAsNumber);
  });
  button.addEventListener("click", () => (timer === null ? play() : stop()));
  player.classList.add("live");
}
