"""Reading what people have labelled: videos, stills and public data sets."""
