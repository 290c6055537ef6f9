"""`amended compare`, for `ray job submit --working-dir . -- python jobs/compare.py ...`."""

import sys

from amended.cli.main import main

sys.exit(main(["compare", *sys.argv[1:]]))
