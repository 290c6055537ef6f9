"""`amended suggest`, for `ray job submit --working-dir . -- python jobs/suggest.py ...`."""

import sys

from amended.cli.main import main

sys.exit(main(["suggest", *sys.argv[1:]]))
