const dataOf = script => JSON.parse(script.textContent);

// As many panels side by side as fit, in even rows. A narrow screen shrinks two to its width.
function arrangePanels(chart, spec) {
  const panels = Number(chart.dataset.panels);
  const fitting = Math.max(2, Math.floor((chart.clientWidth - 50) / (spec.spec.width + 25)));
  spec.columns = Math.ceil(panels / Math.ceil(panels / fitting));
}

// Each chart's `drawn` is the promise of vegaEmbed.
const config = {
  font: getComputedStyle(document.body).fontFamily,
  axis: {
    gridColor: "#eceef1", domainColor: "#c5cad1", tickColor: "#c5cad1", labelColor: "#4b5563",
    titleColor: "#1f2937", titleFontWeight: 500, labelFontSize: 11, titleFontSize: 12,
  },
  view: { stroke: "#e2e5e9" },
};
for (const chart of document.querySelectorAll(".chart")) {
  const spec = dataOf(chart.nextElementSibling);
  if (spec.facet) arrangePanels(chart, spec);
  chart.drawn = vegaEmbed(chart, spec, { renderer: "svg", actions: false, config });
}

// The slider only looks up what was computed for each of its stops.
for (const slider of document.querySelectorAll(".slider")) {
  const series = dataOf(slider.querySelector("script"));
  const [model, range, output] = ["select", "input", "output"].map(s => slider.querySelector(s));
  const count = new Intl.NumberFormat("en", {
    maximumFractionDigits: 1, maximumSignificantDigits: 3, roundingPriority: "morePrecision",
  });
  const show = () => {
    const line = series[model.selectedIndex], stop = range.valueAsNumber;
    output.value = range.ariaValueText = String(line.thresholds[stop]);
    slider.querySelectorAll("[data-cell]").forEach((cell, place) => {
      const own = line.cells[place][stop], beside = line.cells[place ^ 1][stop];
      cell.textContent = count.format(own);
      cell.parentElement.style.setProperty("--share", own / (own + beside) || 0);
    });
    slider.querySelectorAll("[data-metric]").forEach((tile, place) => {
      tile.textContent = line.metrics[place][stop];
    });
  };
  const choose = () => {
    const line = series[model.selectedIndex];
    range.max = line.thresholds.length - 1;
    range.value = line.start;
    show();
  };
  model.addEventListener("change", choose);
  range.addEventListener("input", show);
  choose();
}

// In a notebook's frame, a link to an anchor would load the notebook's own address.
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", event => {
    if (window.top === window) return;
    event.preventDefault();
    window.scrollTo(0, document.querySelector(link.hash).offsetTop - 56);
  });
}
