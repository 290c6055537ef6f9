"""`amended embed`, for `ray job submit --working-dir . -- python jobs/embed.py ...`."""

import sys

from amended.cli.main import main

sys.exit(main(["embed", *sys.argv[1:]]))
