"""Images on their way into a dataset."""
