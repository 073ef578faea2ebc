"""The HTML report: one file, which loads nothing from outside."""

import base64
import hashlib
import html
import json
from collections.abc import Sequence
from importlib import resources

import numpy as np

from taxobayes.core.arrays import F64
from taxobayes.reports.page.content import page_content
from taxobayes.reports.profile import Profile
from taxobayes.taxonomy.tree import Tree

_SCRIPTS = ("widgets.js", "chart.js", "overview.js", "main.js")
_ALONE = np.zeros((1, 1))


def _part(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text("utf-8")


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def html_report(
    title: str, tree: Tree, rank: str, profiles: Sequence[Profile], distances: F64 = _ALONE
) -> str:
    style, script = _part("style.css"), "\n".join(['"use strict";', *map(_part, _SCRIPTS)])
    content = {"title": title, **page_content(tree, rank, profiles, distances)}
    # Without "<", no name can end the element that holds the data.
    data = json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")
    policy = f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}"
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{html.escape(title)} · taxobayes</title>
<style>{style}</style>
</head>
<body>
{_part("body.html")}<script id="data" type="application/json">{data}</script>
<script>{script}</script>
</body>
</html>
"""
