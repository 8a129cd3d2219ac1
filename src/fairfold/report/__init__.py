"""Tables and summaries of finished work."""
