"""`amended terms`, for `ray job submit --working-dir . -- python jobs/terms.py ...`."""

import sys

from amended.cli.main import main

sys.exit(main(["terms", *sys.argv[1:]]))
