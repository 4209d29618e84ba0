"""The web page's tests. They form a package so that their servers stop when they are done."""
