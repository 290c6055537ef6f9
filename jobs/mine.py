"""`amended mine`, for `ray job submit --working-dir . -- python jobs/mine.py ...`."""

import sys

from amended.cli.main import main

sys.exit(main(["mine", *sys.argv[1:]]))
