"""The bundles on offer: installing them, the default, and how reviewers judged each."""
