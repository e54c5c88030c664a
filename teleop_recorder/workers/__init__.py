"""Run one plain function over many inputs, on this machine's cores or on a Ray cluster."""
