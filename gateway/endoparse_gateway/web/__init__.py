"""The web page: plain files, which call the public REST API."""
