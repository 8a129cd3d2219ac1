"""The content-addressed store: every artifact lives under a hash of what made it."""
