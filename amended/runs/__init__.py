"""Reading a finished run, and its report."""
