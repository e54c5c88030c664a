"""Turn bags from anywhere into the episodes of a campaign."""
