"""One case as one page, for a panel that has never heard of stylometry. It names no third party."""
