// The style sheet of the page that `fusewell view` writes.
#pragma once

#include <string_view>

namespace fusewell::cli {

inline constexpr std::string_view kStyleSheet = R"(
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2330; --dim: #5d6878;
  --line: #d9dee6; --edge: #8792a3; --fused: #0b7a6b; --reduce: #fde9c8; --reduce-line: #c9861a;
  --bad: #b3261e; --mono: ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12161d; --card: #1b212b; --ink: #e4e8ee; --dim: #9aa5b5; --line: #333c4a;
    --fused: #23967f; --reduce: #4d3a16; --bad: #f2938c; }
}
body { max-width: 1280px; margin: 0 auto; padding: 24px; background: var(--page); color: var(--ink);
  font: 14px/1.45 Inter, system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 22px; }
h1 + p { margin: 2px 0 0; color: var(--dim); }
h2 { margin: 22px 0 8px; font-size: 16px; }
h3 { margin: 14px 0 6px; color: var(--dim); font-size: 11px; letter-spacing: .06em;
  text-transform: uppercase; }
pre, code { font: 12px/1.5 var(--mono); }
pre { margin: 0; padding: 8px 10px; max-height: 420px; overflow: auto; border-radius: 6px;
  background: var(--page); white-space: pre-wrap; }
p { margin: 4px 0; }
body > details { margin: 6px 0; padding: 0 16px; border: 1px solid var(--line); border-radius: 8px;
  background: var(--card); }
body > details[open] { padding-bottom: 14px; }
summary { cursor: pointer; }
body > details > summary { padding: 9px 0; }
details details { margin-top: 14px; color: var(--dim); }
ol { max-height: 300px; overflow: auto; padding-left: 4.5em; font: 12px/1.5 var(--mono); }
.dim { color: var(--dim); }
.bad { color: var(--bad); }
.saving { float: right; color: var(--dim); }
.bar { display: inline-block; width: 90px; height: 8px; margin-left: 10px; overflow: hidden;
  border-radius: 4px; background: var(--line); }
.bar span { display: block; height: 100%; background: var(--fused); }
.panes { display: flex; flex-wrap: wrap; gap: 0 32px; border-top: 1px solid var(--line); }
.panes > div { min-width: 0; }
.panes > div:last-child { flex: 1 1 480px; }
figure { margin: 0; overflow-x: auto; }
td { padding: 1px 14px 1px 0; vertical-align: baseline; white-space: nowrap; }
td:last-child { white-space: normal; }
svg { display: block; font: 12px var(--mono); text-anchor: middle; }
svg > path { fill: none; stroke: var(--edge); marker-end: url(#arrow); }
#arrow { fill: var(--edge); }
text { fill: var(--ink); }
rect { fill: var(--card); stroke: var(--edge); }
.detail { font-size: 10px; }
.detail, .constant text { fill: var(--dim); }
.value rect { fill: var(--page); stroke: var(--line); }
.constant rect { stroke: none; }
.reduction rect { fill: var(--reduce); stroke: var(--reduce-line); }
.fused rect { fill: var(--fused); stroke: none; }
.fused text { fill: #fff; font-weight: bold; }
)";

}  // namespace fusewell::cli
