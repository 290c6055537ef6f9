"""Local and S3 URIs, and the output folders written to them."""
