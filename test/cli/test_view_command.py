"""`fusewell view`."""

import collections
import html.parser

from command_line import BLOCK, SOFTMAX, USAGE, edited, error, fusewell, report, write_graph

TAGS = """html head meta title style body h1 h2 h3 p a b div span details summary pre code table tr
          td ol li figure svg marker path g rect text"""


class Page(html.parser.HTMLParser):
    def __init__(self, model, folder, *flags):
        super().__init__()
        self.tags = collections.Counter()
        self.attributes = set()
        self.text = ""
        # Nothing that it needs may come from the environment.
        fusewell("view", model, "-o", folder / "report.html", *flags, env={})
        self.feed((folder / "report.html").read_text())

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        self.attributes.update(attrs)

    def handle_data(self, data):
        self.text += data


def test_the_page_shows_what_explain_says(tmp_path):
    page = Page(BLOCK, tmp_path, "--disable", "rms_norm")
    result = report("explain", BLOCK, "--disable", "rms_norm")
    assert page.tags["svg"] == 1 + 2 * len(result["fused"])
    for group in result["fused"]:
        sizes = [entry.split(": ")[1] for entry in group["tmp_buffers"]]
        for fact in [group["op"], group["formula"], group["bytes_saved"], *sizes]:
            assert fact in page.text
    assert result["left"][0]["reason"] in page.text
    assert all(value.startswith("#") for name, value in page.attributes if name in ("href", "src"))


def test_names_stay_text(tmp_path):
    name = "</title></svg><script>alert(1)</script>&amp;"
    graph = edited(
        SOFTMAX,
        tmp_path / "<img src=x>.txtpb",
        ('"x"', f'"{name}"'),
        ('"total"', f'"2{name}"'),
        ("batch", "'<i>'"),
    )
    for flags in [(), ("--disable", "softmax")]:
        page = Page(graph, tmp_path, *flags)
        assert set(page.tags) <= set(TAGS.split())
        assert name in page.text


def test_repeated_layers_are_drawn_once(tmp_path):
    nodes = []
    for i in range(5000):
        nodes += [
            f"node {{ op: 'softmax' input: 'x{i}' output: 'p{i}' axes: [1] }}",
            f"node {{ op: 'Mix' input: 'p{i}' output: 'x{i + 1}' type: 'f32[n, 8]' }}",
        ]
    graph = write_graph(
        tmp_path / "g.txtpb", "input { name: 'x0' type: 'f32[n, 8]' }", *nodes, "output: 'x5000'"
    )
    page = Page(graph, tmp_path)
    assert page.tags["svg"] == 3
    assert "5000 \N{MULTIPLICATION SIGN} softmax" in page.text


def test_it_does_not_write_over_a_graph(tmp_path):
    assert "HTML" in error("view", SOFTMAX, "-o", tmp_path / "model.onnx", code=USAGE)
