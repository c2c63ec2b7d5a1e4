"""`pith eval recall`: what the operator's own models and settings still know after compaction."""
