"""Writes its other arguments to the file that the first one names."""

import json
import sys
from pathlib import Path

Path(sys.argv[1]).write_text(json.dumps(sys.argv[2:]))
