// All that comes from the node is put on the page as text, never as markup.
const POLL_MS = 2000, POLLS_PER_LISTING = 3, CHART_POINTS = 90, MAX_ROWS = 500;
const LISTINGS = ["nodes", "tables", "indexes", "sources", "slow-queries", "rejects", "shards"];

const byId = (id) => document.getElementById(id);
const compact = new Intl.NumberFormat("en", {notation: "compact", maximumFractionDigits: 1}).format;

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), {textContent: text, className});
}

function say(id, text, className) {
  Object.assign(byId(id), {textContent: text, className});
}

// A number keeps its digits, which a double might not.
class Digits extends String {}

function parse(text) {
  return JSON.parse(text, (_, value, context) =>
    typeof value === "number" ? new Digits(context?.source ?? value) : value);
}

// The origin leaves out any name and password in the page's address, which fetch() would refuse.
async function ask(path, options) {
  const response = await fetch(new URL(path, location.origin + location.pathname), options);
  const text = await response.text();
  const body = response.headers.get("Content-Type") === "application/json" ? parse(text) : text;
  if (!response.ok)
    throw new Error(body.message ? `${body.sqlstate}: ${body.message}. ${body.hint}` : text);
  return body;
}

function showRows(place, names, rows) {
  const table = element("table"), head = table.createTHead().insertRow(), body = table.createTBody();
  head.append(...names.map((name, i) => element("th", name, rows[0]?.[i] instanceof Digits ? "number" : "")));
  for (const row of rows.slice(0, MAX_ROWS)) {
    body.insertRow().append(...row.map((value) =>
      element("td", String(value), value === null ? "faint" : value instanceof Digits ? "number" : "")));
  }
  place.replaceChildren(table);
  if (rows.length > MAX_ROWS)
    place.append(element("p", `The first ${MAX_ROWS} of ${rows.length} rows.`, "faint"));
}

async function list(name) {
  const place = byId(name);
  try {
    const rows = await ask(`v1/${name}`), shown = JSON.stringify(rows);
    if (shown === place.shown)
      return; // Drawing it again would undo a selection.
    place.shown = shown;
    if (rows.length > 0)
      showRows(place, Object.keys(rows[0]), rows.map(Object.values));
    else
      place.replaceChildren(element("p", "None.", "faint"));
  } catch (error) {
    place.shown = null;
    place.replaceChildren(element("p", error.message, "bad"));
  }
}

function makeChart(title, metric, {isRate = false, unit = 1} = {}) {
  const [svg, line] = ["svg", "polyline"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const figure = element("figure"), latest = element("strong", "–"), scale = element("small", "", "faint");
  svg.setAttribute("viewBox", `0 0 ${CHART_POINTS - 1} 100`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.append(line);
  figure.append(element("figcaption", title), latest, svg, scale);
  byId("charts").append(figure);

  let points = [];
  return (now, before) => {
    if (isRate && !before)
      return;
    const amount = now.get(metric) ?? 0;
    const value = isRate ? (amount - before.get(metric)) / (now.seconds - before.seconds) : amount / unit;
    points = [...points, Math.max(value, 0)].slice(-CHART_POINTS);
    const peak = Math.max(...points), start = CHART_POINTS - points.length;
    line.setAttribute("points", points.map((y, x) => `${start + x},${100 - 100 * y / (peak || 1)}`).join(" "));
    latest.textContent = compact(points.at(-1));
    scale.textContent = `peak ${compact(peak)} in the last 3 minutes`;
  };
}

const charts = [
  makeChart("Queries a second", "ectype_query_duration_seconds_count", {isRate: true}),
  makeChart("Rows loaded a second", "ectype_rows_loaded_total", {isRate: true}),
  makeChart("Lag, in events", "ectype_source_lag_events"),
  makeChart("Rows and indexes, in MiB", "ectype_memory_store_bytes", {unit: 2 ** 20}),
];

// Each metric, summed over its labels.
async function readMetrics() {
  const sums = new Map();
  for (const [, name, number] of (await ask("metrics")).matchAll(/^(\w+)[^\n]* (\S+)$/gm))
    sums.set(name, (sums.get(name) ?? 0) + Number(number));
  return Object.assign(sums, {seconds: performance.now() / 1000});
}

async function poll(count, before) {
  await ask("readyz").then((text) => say("readiness", text, "good"), (error) => say("readiness", error.message, "bad"));
  const now = await readMetrics().catch(() => null);
  byId("charts").style.display = now ? "" : "none";
  if (now)
    charts.forEach((draw) => draw(now, before));
  if (count % POLLS_PER_LISTING === 0)
    await Promise.all(LISTINGS.map(list));
  setTimeout(poll, POLL_MS, count + 1, now);
}

let running = null;

function setRunning(controller) {
  running = controller;
  byId("run").disabled = byId("explain").disabled = Boolean(running);
  byId("cancel").disabled = !running;
}

async function runQuery(prefix) {
  if (running)
    return;
  setRunning(new AbortController());
  say("outcome", "Running…", "faint");
  byId("result").replaceChildren();
  const start = performance.now(), sql = prefix + (byId("sql").value || byId("sql").placeholder);
  try {
    const {columns, rows, command} = await ask("v1/query", {
      method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify({sql}), signal: running.signal,
    });
    showRows(byId("result"), columns.map((column) => column.name), rows);
    const what = columns.length === 0 ? command : rows.length === 1 ? "1 row" : `${rows.length} rows`;
    say("outcome", `${what} in ${Math.round(performance.now() - start)} ms`, "faint");
  } catch (error) {
    say("outcome", running.signal.aborted ? "Cancelled." : error.message, "bad");
  }
  setRunning(null);
}

byId("run").onclick = () => runQuery("");
byId("explain").onclick = () => runQuery("EXPLAIN ");
byId("cancel").onclick = () => running.abort();
byId("sql").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
    runQuery("");
};
poll(0, null);
