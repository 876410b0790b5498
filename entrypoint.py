"""The image's entry point: the Action in a workflow step, otherwise the `judgecal` command."""

import os
import sys

if len(sys.argv) == 1 and os.environ.get("GITHUB_ACTIONS") == "true":
    from judgecal.action.main import run_action

    sys.exit(run_action(os.environ))
else:
    from judgecal.cli import main

    main()
