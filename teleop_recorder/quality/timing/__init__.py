"""Whether messages came when they should, and say truly when."""
