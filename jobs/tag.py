"""`amended tag`, for `ray job submit --working-dir . -- python jobs/tag.py ...`."""

import sys

from amended.cli.main import main

sys.exit(main(["tag", *sys.argv[1:]]))
