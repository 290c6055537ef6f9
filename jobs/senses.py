"""`amended senses`, for `ray job submit --working-dir . -- python jobs/senses.py ...`."""

import sys

from amended.cli.main import main

sys.exit(main(["senses", *sys.argv[1:]]))
