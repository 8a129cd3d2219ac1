"""The `fairfold` command."""
