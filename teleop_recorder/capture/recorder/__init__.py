"""The recorder node: every stream and mark of an episode into one bag."""
