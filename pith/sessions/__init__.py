"""An operator's work on sessions: finding, showing, exporting, importing, compressing and deleting them."""
