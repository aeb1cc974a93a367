const { incident } = data;

function drawFindings() {
  const hasAny = incident.findings.length > 0;
  $("findings").hidden = !hasAny && incident.no_findings === null;
  if (!hasAny) add($("findings"), "p", incident.no_findings ?? "", "quiet");
  for (const { title, message, code, advice } of incident.findings) {
    const finding = add($("findings"), "article");
    add(finding, "h2", title);
    add(finding, "p", message);
    if (code) add(finding, "p", "In: " + code, "quiet");
    add(finding, "p", "Try: " + advice, "advice");
  }
}

function drawTimeline({ causes, bars, end }) {
  const sum = (rates) => rates.reduce((all, rate) => all + rate, 0);
  const perSecond = (rate) => format(Math.round(rate * 1e9), "nanos") + "/s";
  const peak = Math.max(...bars.map(([, rates]) => sum(rates)));
  for (const [name, colour] of causes) add($("legend"), "span", name).style.setProperty("--colour", colour);
  for (const [time, rates] of bars) {
    const bar = add($("bars"), "div");
    const parts = rates.map((rate, at) => (rate ? `\n${causes[at][0]} ${perSecond(rate)}` : ""));
    bar.title = time + parts.join("");
    rates.forEach((rate, at) => {
      if (rate) add(bar, "i").style.cssText = `height:${(100 * rate) / peak}%;background:${causes[at][1]}`;
    });
  }
  $("peak").textContent = "top: " + perSecond(peak);
  for (const time of [bars[0][0], end + " UTC"]) add($("ends"), "span", time);
  $("timeline").hidden = false;
}

function drawListing({ headings, rows }) {
  const table = add(add($("listings"), "section", "", "card"), "table", "", "listing");
  const head = add(table, "tr");
  for (const text of headings) add(head, "th", text);
  for (const { cells, bar, is_minor } of rows) {
    const line = add(table, "tr", "", is_minor ? "minor" : "");
    for (const text of cells) add(line, "td", text);
    line.firstChild.title = cells[0];
    if (bar) line.firstChild.style.cssText = `--share:${100 * bar[0]}%;--tint:${bar[1]}88`;
  }
}

$("verdict").textContent = incident.verdict ?? "";
$("verdict").hidden = incident.verdict === null;
$("verdict").classList.toggle("waiting", incident.is_waiting);
drawFindings();
if (incident.timeline) drawTimeline(incident.timeline);
incident.listings.forEach(drawListing);
