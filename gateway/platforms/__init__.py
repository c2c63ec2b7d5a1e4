"""One adapter for each platform, behind the protocol in `port`."""
