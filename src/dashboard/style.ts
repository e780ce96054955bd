export const STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f5f6f8, #0f1218); --card: light-dark(#fff, #181c25); --line: light-dark(#e1e4ea, #2a303d);
  --text: light-dark(#181c25, #e6e9ef); --quiet: light-dark(#5b6474, #9aa4b5); --accent: light-dark(#2856d6, #86a8ff);
  --good: light-dark(#13734c, #55cf9a); --warn: light-dark(#8a5a00, #edbb5a); --bad: light-dark(#bd2836, #ff8590);
  font: 14px/1.5 system-ui, sans-serif;
}
:root[data-theme=light] { color-scheme: light }
:root[data-theme=dark] { color-scheme: dark }
* { box-sizing: border-box }
body { margin: 0; display: grid; grid-template-columns: 244px minmax(0, 1fr); min-height: 100vh; background: var(--page); color: var(--text) }
h1, h2, p, figure, dl, dd, pre { margin: 0 }
h1 { font-size: 22px; letter-spacing: -.01em; overflow-wrap: anywhere }
h2 { font-size: 15px; overflow-wrap: anywhere }
a { color: var(--accent); text-decoration: none }
a:hover { text-decoration: underline }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px }
.mono:not(th), pre { font-family: ui-monospace, monospace; font-size: 12.5px }
.quiet, dt, th, .lead { color: var(--quiet) }
.good { --tone: var(--good) } .warn { --tone: var(--warn) } .bad { --tone: var(--bad) }
.unseen, .skip:not(:focus) { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%) }
.skip { position: absolute; z-index: 1; padding: 8px; background: var(--card) }

aside { border-right: 1px solid var(--line); background: var(--card) }
aside > div { position: sticky; top: 0; display: flex; flex-direction: column; gap: 20px; height: 100vh; padding: 20px 12px }
.brand { display: grid; grid-template-columns: 30px 1fr; gap: 0 10px; padding: 0 10px; line-height: 1.25; overflow-wrap: anywhere }
.brand img { grid-row: span 2; align-self: center }
aside nav { display: grid; gap: 2px }
aside nav a { display: flex; justify-content: space-between; gap: 8px; padding: 7px 10px; border-radius: 6px; color: inherit; white-space: nowrap }
aside nav a:hover { background: var(--page); text-decoration: none }
aside nav a[aria-current=true] { background: color-mix(in srgb, var(--accent) 12%, transparent); color: var(--accent); font-weight: 600 }
#theme { margin-top: auto }

main { display: grid; align-content: start; gap: 16px; grid-template-columns: minmax(0, 1fr); max-width: 1400px; padding: 24px 28px 48px }
main:focus { outline: none }
.row, main > header, .card > header, .card footer { display: flex; flex-wrap: wrap; align-items: center; gap: 8px }
main > header, .card > header, .spread { justify-content: space-between }
.card { border: 1px solid var(--line); border-radius: 10px; background: var(--card); overflow: hidden }
.card > header, .card footer, .pad, pre, dl { padding: 12px 16px }
.card > header { border-bottom: 1px solid var(--line) }
.card footer { border-top: 1px solid var(--line) }
.stack { display: grid; gap: 12px }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(190px, 1fr)); gap: 16px }
.tile { display: grid; align-content: start; padding: 14px 16px; color: var(--quiet) }
.tile:hover { border-color: var(--accent); text-decoration: none }
.tile b { font-size: 28px; color: var(--tone, var(--text)); font-variant-numeric: tabular-nums }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr)); gap: 16px }
.empty { padding: 48px 16px; text-align: center }
.empty p { max-width: 480px; margin: 4px auto 0; color: var(--quiet) }
.notice { padding: 11px 16px; border: 1px solid color-mix(in srgb, var(--tone, var(--quiet)) 40%, transparent); border-radius: 8px;
  background: color-mix(in srgb, var(--tone, var(--quiet)) 9%, var(--card)); overflow-wrap: anywhere }
.badge { padding: 1px 8px; border-radius: 10px; font-size: 12px; font-weight: 600; color: var(--tone, var(--quiet));
  background: color-mix(in srgb, var(--tone, var(--quiet)) 13%, transparent) }
dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: 6px 24px }
dd, pre { white-space: pre-wrap; overflow-wrap: anywhere }
pre { max-height: 420px; overflow: auto; outline-offset: -2px }

.scroll { position: relative; overflow-x: auto }
table { width: 100%; border-collapse: collapse }
th, td { padding: 8px; text-align: left; white-space: nowrap }
:is(th, td):first-child { padding-left: 16px } :is(th, td):last-child { padding-right: 16px }
th { font-size: 12px; font-weight: 600 }
td { border-top: 1px solid var(--line) }
tbody tr:hover { background: var(--page) }
.number { text-align: right; font-variant-numeric: tabular-nums; padding-right: 24px }
.wrap a { display: block; max-width: 240px; overflow: hidden; text-overflow: ellipsis }
.prose { white-space: normal }
td.why { width: 40%; min-width: 180px; white-space: normal; color: var(--quiet) }
td.why span { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; overflow: hidden; overflow-wrap: anywhere }
td .row { flex-wrap: nowrap; justify-content: end }

.button, input:not([type=checkbox]) { padding: 6px 12px; border: 1px solid var(--line); border-radius: 6px; background: var(--card); color: var(--text); font: inherit }
.button { display: inline-block; font-weight: 500; cursor: pointer; white-space: nowrap }
.button:hover { border-color: var(--quiet); text-decoration: none }
.button.bad { color: var(--bad) }
.button.primary { border-color: transparent; background: var(--tone, var(--accent)); color: var(--card) }
td .button { padding: 2px 10px }
input:not([type=checkbox]) { border-color: color-mix(in srgb, var(--quiet) 60%, transparent); min-width: 0 }
label { display: grid; flex: 1 1 140px; gap: 4px; color: var(--quiet); font-size: 12px }
label input { font-size: 14px }
form.row { align-items: end }
.tabs { display: flex; flex-wrap: wrap; gap: 6px }
.tabs a { padding: 4px 12px; border: 1px solid var(--line); border-radius: 16px; background: var(--card); color: inherit }
.tabs a[aria-current=true] { border-color: var(--accent); color: var(--accent); font-weight: 600 }

.chart { display: grid; grid-template-columns: 30px minmax(0, 1fr); gap: 4px 8px; padding: 20px 16px 14px }
.chart svg { width: 100%; height: 120px; overflow: visible }
.chart path { stroke: var(--line); vector-effect: non-scaling-stroke }
.chart rect { fill: var(--series) }
.chart g:hover { opacity: .7 }
.x, .y { display: flex; justify-content: space-between; font-size: 11px; line-height: 1; color: var(--quiet) }
.y { flex-direction: column; margin: -5px 0; text-align: right }
.x, figcaption { grid-column: 2 }
figcaption { display: flex; flex-wrap: wrap; gap: 2px 14px; margin-top: 8px; font-size: 12.5px; color: var(--quiet) }
figcaption b { color: var(--text) }
figcaption i { display: inline-block; width: 9px; height: 9px; margin-right: 5px; border-radius: 2px; background: var(--series) }
.applied { --series: light-dark(#3b6be0, #5f8af5) } .replayed { --series: light-dark(#8fd3c7, #5ec4b2) }
.rejected { --series: #e9ad3c } .failed { --series: #e0414f } .other { --series: #98a1b0 }

@media (max-width: 800px) {
  body { display: block }
  aside { border-right: 0; border-bottom: 1px solid var(--line) }
  aside > div { position: static; flex-flow: row wrap; justify-content: space-between; gap: 8px; height: auto; padding: 12px 8px }
  aside nav { display: flex; flex-wrap: wrap; order: 1; width: 100% }
  main { padding: 16px }
  .tiles { grid-template-columns: 1fr 1fr }
}`;
