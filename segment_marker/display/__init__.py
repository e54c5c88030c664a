"""What the operator sees and hears."""
