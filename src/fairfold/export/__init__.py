"""Models that leave the store: trained on all the data, in one file, applied to new data."""
