"""Pieces of a self-contained HTML page. All text that is passed in is escaped."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
  max-width: 1040px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h2 { margin: 1.6em 0 .4em; border-bottom: 1px solid #dde } h3 { margin: 1.2em 0 .3em }
h2, h3, h2 + p, summary { break-after: avoid } figure, tr { break-inside: avoid }
table:not(:has(tr:nth-child(12))) { break-inside: avoid }
.wide { overflow-x: auto } table { border-collapse: collapse; margin-bottom: 1em }
td, th { padding: 3px 9px; border-bottom: 1px solid #dde; text-align: right;
  overflow-wrap: normal; font-variant-numeric: tabular-nums }
th { font-size: 13px }
td:first-child, th:first-child, .words td, .words th { text-align: left }
img, svg { max-width: 100%; height: auto }
figure { display: inline-block; max-width: 100%; margin: 0 8px 12px 0; vertical-align: top }
figcaption { font-size: 13px; width: 0; min-width: 100% } .quiet { color: #5a6575 }
.chart { display: flex; flex-direction: column-reverse; margin-top: 1.2em }
.chart figcaption { font-weight: 600 }
summary { margin: .8em 0 .3em; font-weight: 600; cursor: pointer }
.camera { font-size: 1.8em; border: 0 }
.verdict { padding: .2em 1em; border-left: 6px solid #5a6575; background: #f3f5f8 }
.good { border-color: #2a9d55 } .fair { border-color: #e0a020 } .poor { border-color: #d23c32 }
@media print {
  body { margin: 0; font-size: 11px } * { print-color-adjust: exact } td, th { padding: 1px 5px }
  .wide { overflow: visible } .camera ~ .camera { break-before: page }
  details:not([open]) { display: none }
}
"""


def document(title: str, parts: Iterable[str]) -> bytes:
    """`parts` are HTML already."""
    head = (
        '<!doctype html><html lang="en"><meta charset="utf-8"><link rel="icon" href="data:,">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{tag('title', title)}<style>{_STYLE}</style>{tag('h1', title)}"
    )
    return "\n".join([head, *parts]).encode(errors="replace")


def tag(name: str, text: str, kind: str = "") -> str:
    return f"<{name}{f' class={kind}' * bool(kind)}>{escape(text)}</{name}>"


def table(rows: Iterable[Sequence[str]], header: Sequence[str] = (), kind: str = "numbers") -> str:
    head = f"<thead><tr>{''.join(tag('th', cell) for cell in header)}</thead>" * bool(header)
    body = "".join(f"<tr><td>{'<td>'.join(map(escape, row))}" for row in rows)
    return f"<div class=wide><table class={kind}>{head}{body}</table></div>"


def figure(content: str, caption: str, kind: str = "picture") -> str:
    """`content` is HTML already."""
    return f"<figure class={kind}>{content}{tag('figcaption', caption)}</figure>"


def image(content: bytes, kind: str, description: str, width: int) -> str:
    return f'<img alt="{escape(description)}" width={width} src="{data_address(content, kind)}">'


def data_address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{b64encode(content).decode()}"
