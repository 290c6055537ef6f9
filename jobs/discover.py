"""`amended discover`, for `ray job submit --working-dir . -- python jobs/discover.py ...`."""

import sys

from amended.cli.main import main

sys.exit(main(["discover", *sys.argv[1:]]))
