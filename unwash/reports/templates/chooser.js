// Shows the view that the controls choose. Every word and figure was written, and escaped, when the page was made.
// unwash/reports/pages/views.py describes the data.
(() => {
  "use strict";
  const chooser = document.currentScript.parentElement;
  const { labels, frames, pieces, views } = JSON.parse(document.currentScript.previousElementSibling.textContent);
  const controls = [...chooser.querySelectorAll(".control")];
  const summary = chooser.querySelector(".summary");
  const view = chooser.querySelector(".view");
  const unfolded = new Set();

  function htmlOf(piece) {
    const [frame, ...figures] = pieces[piece].split(" ");
    return frames[frame].map((part) => (typeof part === "number" ? figures[part] : part)).join("");
  }

  // Writes each control's value beside it, and returns the number of the view that they choose.
  function readControls() {
    let chosen = 0;
    controls.forEach((control, number) => {
      const slider = control.querySelector("input");
      const label = labels[number][slider.valueAsNumber];
      slider.setAttribute("aria-valuetext", label);
      control.querySelector("b").textContent = label;
      chosen = chosen * labels[number].length + slider.valueAsNumber;
    });
    return chosen;
  }

  // What the reader has unfolded stays so in the next view.
  function show() {
    for (const details of view.querySelectorAll("details")) {
      const title = details.firstElementChild.textContent;
      if (details.open) unfolded.add(title);
      else unfolded.delete(title);
    }
    const [first, ...others] = views[readControls()].map(htmlOf);
    summary.innerHTML = first;
    view.innerHTML = others.join("");
    for (const details of view.querySelectorAll("details")) {
      details.open = unfolded.has(details.firstElementChild.textContent);
    }
  }

  for (const control of controls) {
    const slider = control.querySelector("input");
    slider.addEventListener("input", show);
    for (const button of control.querySelectorAll("button")) {
      button.addEventListener("click", () => {
        slider.valueAsNumber += Number(button.value);
        show();
      });
    }
  }
  readControls();
  chooser.querySelector(".unscripted").hidden = true;
  chooser.querySelector(".controls").hidden = false;
})();
