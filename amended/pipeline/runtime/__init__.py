"""Where work runs (this process, a private Ray or a cluster), and how it resumes."""
