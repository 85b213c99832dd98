"""The samples in the manual run."""

import re
from pathlib import Path


def test_the_samples(capsys):
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})
    assert "native:cpu:0" in capsys.readouterr().out
