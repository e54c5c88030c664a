"""Turn episodes into the datasets that policies train on."""
