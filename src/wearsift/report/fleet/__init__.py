"""A scored fleet's plot and page."""
