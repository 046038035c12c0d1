"""Run the code of illustrated.md, and put the figures that it draws in images/."""

import contextlib
import re
import shutil
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parents[1]

with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    shutil.copytree(DOCS.parent / "examples", "examples")
    guide = (DOCS / "illustrated.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", guide, re.MULTILINE | re.DOTALL)), {})
    for figure in Path().glob("guide-*.png"):
        with Image.open(figure) as image:
            image.convert("RGB").quantize().save(DOCS / "images" / figure.name, optimize=True)
