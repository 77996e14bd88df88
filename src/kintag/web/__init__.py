"""The HTTP API and the review page. Only `limits` and `access` work without the serve extra."""
