"""`amended run`, for `ray job submit --working-dir . -- python jobs/run.py ...`."""

import sys

from amended.cli.main import main

sys.exit(main(["run", *sys.argv[1:]]))
