"""The web page: static files that call the REST API, and a few routes that only the page uses."""
