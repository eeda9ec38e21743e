"""A scored fleet's plot and page, and a back-test's page."""
