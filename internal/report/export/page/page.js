
"use strict";
// Users' text enters the page through textContent alone. Only one page of findings is in the DOM.
const STATUSES = ["error", "fail", "warn", "note", "pass", "skip"];
const LISTED = 4; // the statuses before this one have findings; the others are only counted
const PAGE_SIZE = 50;
const CHARTED_RULES = 6;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const rules = new Map(data.rules.map((rule) => [rule.id, rule]));
const findings = data.findings.sort((a, b) => a.status - b.status);
const sum = (counts) => counts.reduce((a, b) => a + b, 0);
const listed = (rule) => sum(rule.counts.slice(0, LISTED));
const figure = (count) => count.toLocaleString("en");
let matching = findings;
let first = 0;

function add(parent, tag, className = "", text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.className = className;
  child.textContent = text;
  return child;
}

function drawBar(bar, counts, whole) {
  counts.forEach((count, status) => {
    if (count === 0) return;
    const part = add(bar, "span", STATUSES[status]);
    part.style.width = `${(100 * count) / whole}%`;
    part.title = `${figure(count)} ${STATUSES[status]}`;
  });
}

function drawOverview() {
  document.title = byId("title").textContent = data.title;
  byId("scope").textContent = data.scope;
  drawBar(byId("totals"), data.counts, sum(data.counts));
  byId("totals").ariaLabel = data.counts.map((count, status) => `${count} ${STATUSES[status]}`).join(", ");
  data.counts.forEach((count, status) => {
    if (count === 0) return;
    const item = add(byId("legend"), "li", STATUSES[status]);
    add(item, "b", "", figure(count));
    item.append(STATUSES[status]);
    if (status < LISTED) byId("status").add(new Option(STATUSES[status], status));
  });

  const broken = data.rules.filter(listed);
  byId("rules-card").hidden = broken.length === 0;
  for (const rule of broken.slice(0, CHARTED_RULES)) {
    const row = add(byId("rules"), "button");
    add(row, "span", "name", rule.id);
    drawBar(add(row, "span", "bar"), rule.counts.slice(0, LISTED), listed(broken[0]));
    add(row, "b", "", figure(listed(rule)));
    row.onclick = () => {
      byId("rule").value = byId("rule").value === rule.id ? "" : rule.id;
      filter();
    };
  }
  for (const id of broken.map((rule) => rule.id).sort()) byId("rule").add(new Option(id, id));
  for (const severity of new Set(broken.map((rule) => rule.severity))) {
    if (severity) byId("severity").add(new Option(severity, severity));
  }
  byId("severity").hidden = byId("severity").length === 1;
}

function drawFinding(finding) {
  const row = add(byId("findings"), "details", STATUSES[finding.status]);
  const head = add(row, "summary");
  add(head, "span", "status", STATUSES[finding.status]);
  add(head, "span", "subject", finding.subject);
  add(head, "span", "rule", finding.rule);
  add(head, "span", "where", finding.where);

  const facts = add(row, "dl");
  const fact = (name, text, className) => {
    if (!text) return;
    add(facts, "dt", "", name);
    add(facts, "dd", className, text);
  };
  fact("What", finding.message, "message");
  fact("Detail", finding.detail, "code");
  if (finding.source?.t) {
    add(facts, "dt", "", "Source");
    const source = add(facts, "dd", "source");
    finding.source.t.forEach((text, i) => {
      const line = add(source, "div");
      add(line, "span", "number", finding.source.n[i] || "");
      line.append(text);
    });
  }
  fact("Fix", finding.fix, "fix");
  fact("Why", rules.get(finding.rule).description);
  fact("Policy", finding.demand, "code");
}

function drawPage() {
  const page = matching.slice(first, first + PAGE_SIZE);
  byId("findings").replaceChildren();
  page.forEach(drawFinding);
  byId("findings").firstChild?.setAttribute("open", "");
  const none = findings.length === 0 ? "No findings" : "No finding matches";
  byId("shown").textContent = page.length === 0 ? none : `${figure(first + 1)} to ${figure(first + page.length)} of ${figure(matching.length)}`;
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE_SIZE >= matching.length;
}

function searchText(finding) {
  finding.searchText ??= [finding.subject, finding.rule, finding.where, finding.message, finding.detail].join("\n").toLowerCase();
  return finding.searchText;
}

function filter() {
  const [status, severity, rule, search] = ["status", "severity", "rule", "search"].map((id) => byId(id).value);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  matching = findings.filter((finding) =>
    (status === "" || finding.status === Number(status)) &&
    (rule === "" || finding.rule === rule) &&
    (severity === "" || rules.get(finding.rule).severity === severity) &&
    words.every((word) => searchText(finding).includes(word)));
  first = 0;
  drawPage();
}

function turn(pages) {
  first += pages * PAGE_SIZE;
  drawPage();
  byId("search").scrollIntoView({ block: "nearest" });
}

drawOverview();
drawPage();
document.querySelector(".filters").addEventListener("input", filter);
byId("previous").onclick = () => turn(-1);
byId("next").onclick = () => turn(1);
byId("incomplete").remove();
byId("report").hidden = false;
