"""The Ray Serve application and its page."""
