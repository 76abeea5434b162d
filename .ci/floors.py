"""Print pip constraints that hold each desktop dependency to the lowest version that it allows."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path(sys.argv[1]).read_text())["project"]
for requirement in project["optional-dependencies"]["train"]:
    name, floor = re.match(r"([\w-]+)>=([\d.]+)", requirement).groups()
    print(f"{name}=={floor}")
