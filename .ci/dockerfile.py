"""Follow the Dockerfile without Docker, under ROOT: python dockerfile.py CHECKOUT ROOT

It copies and installs as the file says, then runs its start command in ROOT's working directory.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

checkout, root = (Path(argument).resolve() for argument in sys.argv[1:])
command, folder = [], root
for line in (checkout / "Dockerfile").read_text().splitlines():
    instruction, _, rest = line.replace("/opt/", f"{root}/opt/").partition(" ")
    if instruction == "COPY":
        *sources, target = rest.split()
        Path(target).mkdir(parents=True, exist_ok=True)
        for source in (checkout / name for name in sources):
            if source.is_dir():
                shutil.copytree(source, target, dirs_exist_ok=True)
            else:
                shutil.copy(source, target)
    elif instruction == "RUN":
        subprocess.run(rest, shell=True, check=True)
    elif instruction == "WORKDIR":
        folder = root / rest.lstrip("/")
    elif instruction in ("ENTRYPOINT", "CMD"):
        command += json.loads(rest)
    elif instruction not in ("", "#", "FROM", "USER"):
        sys.exit(f"{instruction} is not checked. Add it here.")
subprocess.run(command, cwd=folder, check=True)
