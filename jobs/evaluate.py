"""`amended evaluate`, for `ray job submit --working-dir . -- python jobs/evaluate.py ...`."""

import sys

from amended.cli.main import main

sys.exit(main(["evaluate", *sys.argv[1:]]))
